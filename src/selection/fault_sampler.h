// Says when the bursts of a sampled run should count page faults, and how many.
//
// Programs often take most of their faults in phases of a millisecond, which a burst seldom meets.
// The kernel counts them all, so they are sampled by that count and not by time: a process that has
// had enough of them is watched at once, and its next few faults stand for those. While
// faults come thick and steadily, ordinary bursts sample them better.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>

namespace footfall {

// What the kernel has counted for a process.
struct ProcessUsage {
  uint64_t faults = 0;
  std::chrono::milliseconds user_time{};
  std::chrono::milliseconds system_time{};
  int64_t threads = 1;

  // The system time, less what the page faults would take if they were as slow as other code. It is
  // negative if they are faster.
  double unpredicted_ns() const;
};

// Returns nothing if the process is gone.
std::optional<ProcessUsage> read_process_usage(uint32_t pid);

class FaultSampler {
 public:
  using Clock = std::chrono::steady_clock;
  using Meter = std::function<std::optional<ProcessUsage>(uint32_t pid)>;

  // As the values of EventKind::kFaultsDue.
  struct Due {
    uint64_t count = 0;
    bool are_steady = false;
  };

  // Bursts count a nanosecond of predicted time for so many of the program's work.
  FaultSampler(double work_for_one_counted, Meter meter)
      : work_for_one_counted_(work_for_one_counted), meter_(std::move(meter)) {}

  // The process has begun another program.
  void begin_image(uint32_t pid);
  // The faults up to now will not be sampled.
  void restart();

  // Reads the processes, and returns how many more faults are due. A process's turn comes once its
  // unsampled faults are `step` of all that it has had, and only while it is having more. With an
  // infinite step, all faults count as steady.
  uint64_t poll(double step, Clock::time_point now);
  // Whether faults are so frequent that poll() should be called every fraction of a millisecond.
  bool is_alert(Clock::time_point now) const { return now < alert_until_; }

  // What has changed for the process since the last call, if anything has.
  std::optional<Due> take_due(uint32_t pid);

 private:
  struct Process {
    ProcessUsage first;
    uint64_t faults = 0;  // when it was last read
    Clock::time_point read_at{};
    bool is_sampled = false;
    double thick_share = 0;  // of the recent time
    double owed = 0;         // These two are in counted faults, each of which stands for hundreds.
    double total = 0;
    Due due{};
    bool has_news = false;
  };

  uint64_t follow(Process& process, const ProcessUsage& usage, double step, Clock::time_point now);

  double work_for_one_counted_;
  Meter meter_;
  std::minstd_rand random_{std::random_device()()};
  std::map<uint32_t, Process> processes_;
  Clock::time_point next_poll_;
  Clock::time_point alert_until_;
};

}  // namespace footfall
