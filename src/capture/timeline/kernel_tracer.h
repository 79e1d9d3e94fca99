// Where a recording gets the kernel's half of its timeline.
#pragma once

#include <memory>
#include <vector>

#include "capture/timeline/stream_merger.h"

namespace footfall {

// Now, on the clock of every event.
int64_t kernel_time();

class KernelTracer {
 public:
  virtual ~KernelTracer() = default;

  // These are for the thread that starts the program. It makes no other thread or process between
  // the first two.
  virtual void before_fork() {}
  virtual void before_exec() {}
  // Adds each ring's records to its text; at least all that have come so far.
  virtual void drain(std::span<std::string> rings) = 0;
  virtual size_t ring_count() const = 0;
  virtual void stop(bool have_all_ended) = 0;

  // These are for the thread that decodes. There is a stream for each ring.
  virtual std::vector<std::unique_ptr<RingStream>> make_streams(StreamMerger& merger,
                                                                Losses& losses) = 0;
};

// Switches, wake-ups, system calls and interrupts, from a private instance of tracefs. Throws an
// Error that says why it cannot be had.
std::unique_ptr<KernelTracer> make_ftrace(bool follows_all);

}  // namespace footfall
