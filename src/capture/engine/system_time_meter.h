// Measures for how long every thread of a program is in a system call, whether it works or is
// blocked there. That time is the same with a recorder as without one.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

namespace footfall {

struct MeasuredSystemTime {
  uint64_t ns = 0;
  double busy_threads = 1;  // the mean number that were in no system call, at other times
  bool has_outside_source =
      false;  // The program read a socket, or a pipe or terminal as its input.
};

// A thread of its own looks at the program's threads at intervals.
class SystemTimeMeter {
 public:
  using IsInCall = std::function<bool()>;
  // The meter stops looking when this is destroyed.
  using Watch = std::shared_ptr<void>;

  ~SystemTimeMeter() { finish(); }

  // Call this only once the program has started, since a process with threads may not fork.
  Watch watch(uint32_t tid, IsInCall is_in_call);
  MeasuredSystemTime finish();

 private:
  struct Watched {
    uint32_t tid;
    IsInCall is_in_call;
  };
  // A thread that is not blocked, and the processor time that it has had.
  struct Runnable {
    uint32_t tid;
    uint64_t ns;
  };

  void run();
  void look(uint64_t passed_ns);
  std::optional<Runnable> find_runnable() const;

  std::mutex mutex_;
  std::condition_variable woken_;
  std::list<Watched> watched_;
  bool is_finished_ = false;
  uint64_t blocked_ns_ = 0;
  uint64_t runnable_ns_ = 0;
  // The analysis competes for the cores, so a runnable thread may only be waiting for one. These
  // are the time between two looks that both found it in a call, and how much of that it ran.
  uint64_t between_ns_ = 0;
  uint64_t ran_between_ns_ = 0;
  std::optional<Runnable> last_runnable_;
  uint64_t busy_ns_ = 0;
  uint64_t summed_busy_ns_ = 0;
  std::thread thread_;
};

}  // namespace footfall
