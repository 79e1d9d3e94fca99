// The critical path is the chain of work and waits that decided when a run ended. Walking back from
// the end, it stays in a thread until the moment at which another woke that one, and then goes on
// in the waker. Only a wait that no followed thread ended, such as a sleep, is itself on the path.
//
// A background thread may come out of a long sleep, and then hold another up for a moment. Its
// sleep did not delay the run, so the path stays in that waker only for the length of the wait.
//
// The paths are built forwards, so that no events need be kept. Each thread has the path that ends
// in it, as a list whose older nodes it shares with other threads, and a woken thread takes over
// its waker's list. Old nodes are summed from time to time, but never across the start of an open
// region.
#pragma once

#include <memory>
#include <set>

#include "timeline/scheduler.h"
#include "timeline/wait_table.h"

namespace footfall {

class CriticalPaths {
 public:
  struct Path {
    StepTimes steps;
    // These tell more about time that the steps already cover. A blocked one is a wait for a lock,
    // during which the path ran through the lock's holder. A running one is a sample.
    StepTimes asides;
  };

  explicit CriticalPaths(TimelineBuilder& builder) : builder_(builder) {}

  // A wait's cell is known only when its thread runs again. So add_wait() comes after the change
  // that ends the wait, and before the next.
  void follow(const Scheduler::Change& change);
  void add_wait(const Scheduler::EndedWait& wait, uint32_t cell, bool is_for_lock);
  void add_sample(uint32_t thread, uint32_t stack, int64_t time, uint64_t period_ns);
  void end_thread(uint32_t thread);

  void begin_region(int64_t time) { region_starts_.insert(builder_.clipped(time)); }
  // Adds the path of a call of a region, which ends now, to `path` unless that is null.
  void end_region(uint32_t thread, int64_t start, int64_t end, Path* path);

  // The path of the thread that ran last.
  Path of_run() const;

 private:
  struct Node {
    ~Node();

    std::shared_ptr<Node> earlier;
    int64_t start = 0;
    int64_t end = 0;
    Step step{};
    bool is_aside = false;
    std::unique_ptr<Path> sum{};  // If it has this, it stands for many steps.
  };

  struct Tip {
    std::shared_ptr<Node> node;
    uint32_t unsummed = 0;
    int64_t lock_waits_until = INT64_MIN;
  };

  struct Thread {
    Tip tip;
    ThreadState state{};
    int64_t since = INT64_MIN;  // where its path ends
    bool is_followed = false;
    bool has_wakers_path = false;
    // Its longest wait that no thread ended, since it last took over another's path.
    int64_t pause_ns = 0;
    int64_t pause_end = 0;
  };

  static void add_to(Path& path, const Node& node, int64_t since);
  Thread& thread_of(uint32_t thread);
  bool can_follow(uint32_t waker, uint32_t thread) const;
  void extend(uint32_t thread, ThreadState state, int64_t time);
  void append(Tip& tip, Step step, int64_t start, int64_t end, bool is_aside = false);
  bool borrow_wait(Tip& tip, const Thread& waker, int64_t start, int64_t end);
  void sum_old_nodes(Tip& tip) const;

  TimelineBuilder& builder_;
  std::vector<Thread> threads_;
  std::multiset<int64_t> region_starts_;
  std::shared_ptr<Node> latest_;
};

}  // namespace footfall
