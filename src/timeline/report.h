// The results of analysing a timeline. Rows refer to each other by their indices in the report's
// lists. A "text" is an index into TimelineReport::texts.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/catalog.h"

namespace footfall {

constexpr uint32_t kNoRow = UINT32_MAX;

// Time that is in none of these is unknown.
struct TimeSplit {
  uint64_t on_cpu_ns = 0;
  uint64_t runnable_ns = 0;
  uint64_t blocked_ns = 0;

  uint64_t known_ns() const { return on_cpu_ns + runnable_ns + blocked_ns; }
};

// The system call that a thread blocked in, and what woke it. Both are texts; text 0 is empty.
struct WaitCause {
  uint32_t system_call = 0;
  uint32_t waker = 0;  // a thread's name, or an interrupt's
  auto operator<=>(const WaitCause&) const = default;
};

struct TimelineCpu {
  uint32_t host = 0;
  uint32_t number = 0;
  uint64_t busy_ns = 0;
  uint64_t idle_ns = 0;
  uint64_t switches = 0;
  std::vector<uint64_t> busy_over_time;  // in each bucket
};

struct TimelineThread {
  uint32_t host = 0;
  std::optional<uint32_t> tid;  // without one, the row holds the events of no known thread
  std::optional<uint32_t> pid;
  std::string name;
  TimeSplit time;
  uint64_t switches = 0;
  uint64_t preemptions = 0;
  uint64_t migrations = 0;
  uint64_t user_events = 0;
  std::set<uint32_t> cpus;
};

struct Wakeup {
  int64_t time_ns = 0;
  uint64_t latency_ns = 0;
  uint32_t thread = 0;
  uint32_t waker = 0;
};

struct WakeupLatency {
  uint64_t count = 0;
  std::vector<std::pair<double, uint64_t>> percentiles;  // each at most 1% too high
  std::vector<Wakeup> worst;
};

struct SystemCalls {
  uint32_t name = 0;
  uint64_t calls = 0;
  uint64_t timed_calls = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
};

// A function or a region. A region has only a name, and no self time. Times are sums over threads.
struct TimelineFunction {
  Function function;
  uint64_t calls = 0;
  uint64_t wall_ns = 0;  // includes callees, and counts recursive calls once; so does `time`
  uint64_t self_ns = 0;
  TimeSplit time;
  std::map<WaitCause, uint64_t> waits;
  std::map<WaitCause, uint64_t> own_waits;  // the waits in which this was the innermost frame
};

// An interval drawn on the timeline. Slices with the same kind, owner and depth never overlap.
struct Slice {
  enum class Kind : uint8_t {
    kOnCore,     // on a CPU; `what` is the thread (kNoRow if idle), `more` its state afterwards
    kInterrupt,  // on a CPU; `what` is a text
    kGap,        // on a CPU, or on kNoRow for all; `what` is 1 if user events were lost
    kRunnable,   // on a thread, as are the rest; `what` is the waker's text, `more` its row
    kBlocked,
    kSystemCall,  // `what` is a text
    kCall,        // `what` is a row of the functions, and `more` the depth
    kMark,        // `what` is a text, and `more` that of its fields
    kRegion,      // `what` is a row of the regions, and `more` the lowest depth that was free
    kSampled,     // `what` is a text, and `more` the depth
  };

  int64_t start_ns;
  uint64_t length_ns;
  Kind kind;
  uint32_t owner;
  uint32_t what;
  uint32_t more;
};

struct TimelineReport {
  uint64_t events = 0;
  uint64_t discarded_events = 0;
  uint64_t calls = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  uint64_t bucket_ns = 1;  // the width of a busy_over_time bucket; buckets start at first_ns
  std::vector<std::string> texts{""};
  std::vector<std::string> hosts;
  std::vector<TimelineCpu> cpus;
  std::vector<TimelineThread> threads;
  WakeupLatency wakeups;
  std::vector<SystemCalls> system_calls;
  std::vector<TimelineFunction> functions;
  std::vector<TimelineFunction> regions;
  std::map<uint32_t, uint64_t> marks;  // how many of each name
  bool has_every_thread = true;        // if not, idle time is unknown
  std::vector<std::string> notes;
  std::vector<Slice> slices;  // only if they were asked for
};

}  // namespace footfall
