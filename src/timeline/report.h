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

enum class ThreadState : uint8_t { kUnknown, kRunning, kRunnable, kBlocked };

// A stretch of one thread's time.
struct Stretch {
  int64_t start_ns = 0;
  uint64_t length_ns = 0;
  uint32_t thread = kNoRow;
};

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
  uint64_t user_events = 0;  // not counting samples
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

struct TimelineStack {
  std::vector<uint32_t> frames;  // texts, outermost first
  // The innermost frame of the user's own code, and its source line. Each is 0 if it is unknown.
  uint32_t function = 0;
  uint32_t file = 0;
  uint32_t line = 0;
};

// What a wait is for, by its system call and its innermost frames.
enum class WaitReason : uint8_t { kOther, kLock, kSleep, kStorage, kIo, kCondition, kJoin };

// Time that threads spent in one way. A list of these is sorted, longest first.
struct Activity {
  ThreadState state{};
  uint32_t name = 0;       // the text of the threads' name, if it is known
  uint32_t stack = 0;      // if they were running, and were sampled
  uint32_t wait = kNoRow;  // if they were blocked
  uint64_t ns = 0;
};

struct WaitWaker {
  uint32_t name = 0;  // as in WaitCause
  uint32_t stack = 0;
  uint64_t blocked_ns = 0;
};

// All the waits with one stack and system call. Those with no stack have a row for each name of
// thread.
struct Wait {
  uint32_t stack = 0;
  uint32_t system_call = 0;
  WaitReason reason{};
  uint64_t blocked_ns = 0;
  uint64_t count = 0;
  uint64_t estimated_ns = 0;  // its share of the brief waits whose stacks were not taken
  uint64_t critical_ns = 0;
  uint64_t stalled_ns = 0;  // the part in which no thread ran or was runnable
  bool is_idle = false;
  uint32_t thread_name = 0;  // a text; that of the threads which waited most
  std::set<uint32_t> threads;
  Stretch longest;
  uint64_t mutex = 0;             // the address for which the longest wait was, if it is known
  std::vector<WaitWaker> wakers;  // longest first
  std::vector<Activity> holder;   // what the holder of a lock was doing meanwhile
};

struct TimelineProcess {
  uint32_t host = 0;
  uint32_t pid = 0;
  std::optional<uint32_t> parent_pid;
  uint32_t parent = kNoRow;  // the earlier row of its nearest ancestor that has one
  uint32_t depth = 0;
  std::string name;
  std::vector<std::string> command;  // empty if it is not known
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  uint32_t threads = 0;
  TimeSplit time;
  uint64_t tree_on_cpu_ns = 0;  // with its descendants'
};

struct TimelineFinding {
  std::string_view kind;
  std::string message;
  uint64_t cost_ns = 0;  // roughly what it adds to the run; it only ranks the findings
  uint32_t wait = kNoRow;
  Stretch longest{};  // of the phases that it is about, if it is about phases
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
  Stretch longest;
  std::vector<Activity> critical_path;  // of a region, summed over its calls
};

// An interval drawn on the timeline. Slices with the same kind, owner and depth never overlap.
struct Slice {
  enum class Kind : uint8_t {
    kOnCore,      // on a CPU; `what` is the thread (kNoRow if idle), `more` its state afterwards
    kInterrupt,   // on a CPU; `what` is a text
    kGap,         // on a CPU, or on kNoRow for all; `what` is 1 if user events were lost
    kRunnable,    // on a thread, as are the rest; `what` is the waker's text, `more` its row
    kBlocked,     // `what` is the system call's text, and `more` the waker's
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
  std::vector<TimelineStack> stacks{1};    // The first is empty, and stands for none.
  std::vector<Wait> waits;                 // longest first
  std::vector<Activity> sampled_stacks;    // time on a CPU, by thread's name and stack
  std::vector<Activity> critical_path;     // empty without wake-ups, or for a whole machine
  std::vector<TimelineProcess> processes;  // each is followed by its descendants
  std::vector<TimelineFinding> findings;   // costliest first
  std::string summary;
  std::map<uint32_t, uint64_t> marks;  // how many of each name
  bool has_every_thread = true;        // if not, idle time is unknown
  std::vector<std::string> notes;
  std::vector<Slice> slices;  // only if they were asked for
};

}  // namespace footfall
