// Finds what the holder of a lock was doing while another thread waited for it.
//
// Each release of a contended lock wakes one waiter. So when a wait for a lock ends, one thread has
// held that lock since the wait began, or since the last such wait ended if that is later. That
// thread is the waker. Without wake-ups it is the owner that a probe found in the mutex meanwhile.
#pragma once

#include <deque>
#include <memory>

#include "timeline/scheduler.h"
#include "timeline/wait_table.h"

namespace footfall {

class LockHolders {
 public:
  explicit LockHolders(TimelineBuilder& builder) : builder_(builder) {}

  void follow(const Scheduler::Change& change);
  void add_wait(const Scheduler::EndedWait& wait, uint32_t cell, WaitReason reason);
  void add_sample(uint32_t thread, uint32_t stack, int64_t time, uint64_t period_ns);
  void note_owner(uint32_t waiter, uint64_t mutex, uint32_t owner, int64_t time);
  void end_thread(uint32_t thread);

  // Adds what the holder did during a wait for a lock. A sample adds its period under its stack,
  // beside the exact running time under no stack; split_running() then reconciles the two.
  void credit(const Scheduler::EndedWait& wait, StepTimes& steps);
  static void split_running(std::vector<Activity>& activities);

 private:
  struct Past {
    Step step;
    int64_t start;
    int64_t end;
  };

  struct Thread {
    std::deque<Past> past;  // its latest steps and samples, in the order in which they ended
    std::optional<int64_t> running_since;
    int64_t acquired = INT64_MIN;  // when it last stopped waiting for a lock
  };

  struct Lock {
    int64_t released = INT64_MIN;
    uint32_t owner = kNoRow;
    int64_t owner_seen = INT64_MIN;
  };

  Thread& thread_of(uint32_t thread);
  Lock& lock_of(uint32_t waiter, uint64_t mutex);
  void remember(uint32_t thread, const Past& past);

  TimelineBuilder& builder_;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::deque<uint32_t> ended_;
  std::map<std::pair<uint32_t, uint64_t>, Lock> locks_;  // by process and address
};

}  // namespace footfall
