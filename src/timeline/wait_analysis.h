// Joins each wait with its stack and its waker's, and passes it on to the analyses of waits. The
// events of a stack come just before or after the switch or the wake-up that they belong to, so a
// wait is complete only when its thread runs again.
#pragma once

#include "timeline/critical_path.h"
#include "timeline/lock_holders.h"
#include "timeline/parallelism.h"

namespace footfall {

class WaitAnalysis {
 public:
  explicit WaitAnalysis(TimelineBuilder& builder)
      : builder_(builder),
        table_(builder),
        paths_(builder),
        holders_(builder),
        parallelism_(builder) {}

  void follow(const Scheduler::Change& change);
  // `calls` is the stack of the thread's traced calls.
  void add(const Scheduler::EndedWait& wait, uint32_t calls);
  void end_thread(uint32_t thread);

  // `holder` is the row of the thread that holds the event's mutex, or kNoRow.
  void add_stack(uint32_t thread, const TimelineEvent& event, uint32_t holder);
  void add_waker_stack(uint32_t thread, const TimelineEvent& event, uint32_t waker);
  void add_sample(uint32_t thread, uint32_t stack, const TimelineEvent& event);
  // The system call in which the thread is blocked, if its stack came with one.
  uint32_t probed_call(uint32_t thread) { return thread_of(thread).system_call; }

  void begin_region(int64_t time) { paths_.begin_region(time); }
  // `region` is kNoRow for a call that is inside another of the same region.
  void end_region(uint32_t thread, uint32_t region, int64_t start, int64_t end);

  void finish(bool has_wakeups);
  const Parallelism& parallelism() const { return parallelism_; }

 private:
  struct Thread {
    uint32_t stack = 0;
    uint32_t system_call = 0;
    uint64_t mutex = 0;
    uint32_t waker = kNoRow;
    uint32_t waker_stack = 0;
    int64_t woken_at = 0;
    uint64_t stalled_ns = 0;  // the total when it blocked, and then its wait's part
    std::optional<Scheduler::EndedWait> wait;
    uint32_t name = 0;
    uint32_t calls = 0;
  };

  Thread& thread_of(uint32_t thread);
  void complete_wait(Thread& one);
  std::vector<Activity> activities_of(const CriticalPaths::Path& path) const;
  void judge_waits();

  TimelineBuilder& builder_;
  WaitTable table_;
  CriticalPaths paths_;
  LockHolders holders_;
  Parallelism parallelism_;
  std::vector<Thread> threads_;
  std::vector<CriticalPaths::Path> region_paths_;
  StepTimes samples_;
};

}  // namespace footfall
