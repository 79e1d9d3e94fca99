#pragma once

#include <sys/types.h>

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace footfall::native {

// Finds the threads that have stopped or ended, and sleeps until there may be more.
//
// The kernel answers a wait for any thread by looking at each one, and SIGCHLD names only the first
// of several. So with many threads, this asks about those that are likely to stop, and about all of
// them only now and then.
class StopFinder {
 public:
  using Clock = std::chrono::steady_clock;
  using Take = std::function<void(pid_t tid, int status)>;

  // Whether the kernel knows of any traced thread.
  static bool has_tracees();

  void expect(pid_t tid);

  // `all_threads` lists the traced threads, of which there are `count`.
  void find(size_t count, const std::function<std::vector<pid_t>()>& all_threads, const Take& take);

  // Returns whether footfall may have sent a message. SIGCHLD and SIGIO must be blocked.
  bool sleep(std::optional<Clock::time_point> until);

 private:
  bool ask(pid_t which, const Take& take);

  std::deque<pid_t> likely_;
  Clock::time_point next_search_;
  bool owes_search_ = false;
};

}  // namespace footfall::native
