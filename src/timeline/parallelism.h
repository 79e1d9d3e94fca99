// Counts the active threads, which are those that run or are runnable, over time.
#pragma once

#include "timeline/scheduler.h"

namespace footfall {

// The stretches in which one thread was active at a time, but for brief interruptions.
struct SerialPhases {
  uint64_t total_ns = 0;
  uint64_t count = 0;
  Stretch longest;
  std::map<uint32_t, uint64_t> names;   // the time of the threads with each name
  std::map<uint32_t, uint64_t> stacks;  // the number of samples with each stack
};

class Parallelism {
 public:
  explicit Parallelism(TimelineBuilder& builder) : builder_(builder) {}

  void follow(const Scheduler::Change& change);
  void add_sample(uint32_t stack, int64_t time);
  // The time so far in which no thread was active.
  uint64_t stalled_ns(int64_t now);
  void finish() { end_phase(); }

  // The time with each number of active threads.
  const std::vector<uint64_t>& times() const { return times_; }
  const SerialPhases& serial_phases() const { return phases_; }

 private:
  void advance(int64_t now);
  void end_phase();

  TimelineBuilder& builder_;
  std::vector<bool> is_active_;
  uint32_t active_ = 0;
  uint32_t active_rows_ = 0;  // Their exclusive or, which is the row of the thread if it is alone.
  std::optional<int64_t> now_;
  std::vector<uint64_t> times_{0};
  SerialPhases phase_;                          // the present one
  std::map<uint32_t, uint64_t> phase_threads_;  // the time of each thread in it
  uint64_t interruptions_ns_ = 0;
  uint64_t latest_interruption_ns_ = 0;
  SerialPhases phases_;
};

}  // namespace footfall
