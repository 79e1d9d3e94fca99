// Some system calls move all of their bytes unless a signal's handler runs, and many programs rely
// on that. But a tracer's stop also makes them return early, so the supervisor moves the rest.
// An io_uring_enter that has submitted its requests, and has yet to wait, is half done likewise.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

namespace footfall::native {

class Transfer {
 public:
  using Arguments = std::array<uint64_t, 6>;

  // Nothing unless the call is of that kind, and has more than `moved` bytes to move.
  static std::optional<Transfer> of(pid_t tid, long number, const Arguments& arguments,
                                    uint64_t moved);

  void advance(uint64_t bytes);
  uint64_t moved() const { return moved_; }
  bool is_done() const { return rest_.empty() && !wait_; }
  bool only_waits() const { return wait_.has_value(); }

  // The call that moves the next buffer.
  long next_number() const { return number_; }
  Arguments next_arguments() const;

 private:
  struct Buffer {
    uint64_t address = 0;
    uint64_t bytes = 0;
  };

  void read_buffers(pid_t tid, const Buffer& list);

  long number_ = 0;
  uint64_t descriptor_ = 0;
  uint64_t flags_ = 0;
  uint64_t moved_ = 0;
  std::deque<Buffer> rest_;
  std::optional<Arguments> wait_;  // those of an io_uring_enter that submits nothing
};

}  // namespace footfall::native
