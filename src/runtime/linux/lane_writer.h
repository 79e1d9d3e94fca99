// A thread's end of a lane (lanes.h). A signal handler that interrupts the writing of a record has
// a lane of its own, so no record needs a lock or an atomic instruction.
#pragma once

#include <ctime>
#include <string_view>

#include "runtime/linux/lanes.h"
#include "runtime/linux/process.h"

#pragma GCC visibility push(hidden)

namespace footfall::runtime {

class LaneWriter {
 public:
  static constexpr size_t kLevels = 4;

  // False if the process is not under `record --timeline`.
  static bool find_recorder();

  // Calls `write` with a writer of this thread's, unless nobody is reading.
  template <class Write>
  [[gnu::always_inline]] static void use(Write write) {
    const void* const frame = __builtin_frame_address(0);
    LaneWriter* writer = own_.data();
    if (writer->user_ != nullptr && (writer = spare(frame)) == nullptr) [[unlikely]] {
      return;
    }
    writer->user_ = frame;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (Epoch::is_current(writer->epoch_) || writer->join()) [[likely]] {
      write(*writer);
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    writer->user_ = nullptr;
  }

  void put(LaneKind kind, uint64_t value) {
    const uint64_t head = control_->head.load(std::memory_order_relaxed) / 2;
    if (head >= limit_) [[unlikely]] {
      return put_slowly(kind, value, {});
    }
    control_->head.store(2 * head + 1, std::memory_order_relaxed);
    slots_[head % kLaneSlots] = {now(), word_of(kind, value)};
    control_->head.store(2 * head + 2, std::memory_order_release);
  }
  void put(LaneKind kind, std::string_view bytes) { put_slowly(kind, bytes.size(), bytes); }

  size_t level() const { return this - own_.data(); }
  // It changes when the lane does, which then knows no module.
  uint64_t epoch() const { return epoch_; }

 private:
  static constexpr uint64_t kNoEpoch = UINT64_MAX;

  static uint64_t word_of(LaneKind kind, uint64_t value) {
    return static_cast<uint64_t>(kind) << LaneSlot::kKindShift | value;
  }
  static int64_t now() {
    timespec time;
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec - lead_;
  }

  static LaneWriter* spare(const void* frame);
  static LaneTable* open_table();
  bool join();
  bool take_lane(LaneTable& table);
  void introduce_thread();
  void put_slowly(LaneKind kind, uint64_t value, std::string_view bytes);
  bool make_room(uint64_t slots);
  uint64_t begin_record();
  void end_record(uint64_t head, LaneSlot first, std::string_view bytes);

  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::array<LaneWriter, kLevels>
      own_;
  static int64_t lead_;

  const void* user_ = nullptr;  // the frame that is writing
  uint64_t epoch_ = kNoEpoch;
  uint64_t limit_ = 0;  // of the head, as far as is known
  LaneControl* control_ = nullptr;
  LaneSlot* slots_ = nullptr;
  uint64_t next_try_ = 0;  // after so many more records, if it has found no lane
};

}  // namespace footfall::runtime

#pragma GCC visibility pop
