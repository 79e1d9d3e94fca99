// The critical path is the chain of work and waits that decided when a run ended. Walking back from
// the end, it stays in a thread until the moment at which another woke that one, and then goes on
// in the waker. Only a wait that no followed thread ended, such as a sleep, is itself on the path.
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
    // The time for which the thread that then carried the path had waited for a lock, by cell. The
    // steps cover that same time with what the lock's holder did.
    std::map<uint32_t, uint64_t> lock_waits;
  };

  explicit CriticalPaths(TimelineBuilder& builder) : builder_(builder) {}

  // A wait's cell is known only when its thread runs again. So add_wait() comes after the change
  // that ends the wait, and before the next.
  void follow(const Scheduler::Change& change);
  void add_wait(const Scheduler::EndedWait& wait, uint32_t cell, bool is_for_lock);
  void end_thread(uint32_t thread);

  void begin_region(int64_t time) { region_starts_.insert(builder_.clipped(time)); }
  // Adds the path of a call of a region, which ends now, to `steps` unless that is null.
  void end_region(uint32_t thread, int64_t start, int64_t end, StepTimes* steps);

  // The path of the thread that ran last.
  Path of_run() const;

 private:
  struct Node {
    ~Node();

    std::shared_ptr<Node> earlier;
    int64_t start = 0;
    int64_t end = 0;
    Step step{};
    bool is_lock_wait = false;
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
  };

  static void add_to(Path& path, const Node& node, int64_t since);
  Thread& thread_of(uint32_t thread);
  bool can_follow(uint32_t waker, uint32_t thread) const;
  void extend(uint32_t thread, ThreadState state, int64_t time);
  void append(Tip& tip, Step step, int64_t start, int64_t end, bool is_lock_wait = false);
  void sum_old_nodes(Tip& tip) const;

  TimelineBuilder& builder_;
  std::vector<Thread> threads_;
  std::multiset<int64_t> region_starts_;
  std::shared_ptr<Node> latest_;
};

}  // namespace footfall
