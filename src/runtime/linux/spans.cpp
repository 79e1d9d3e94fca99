// The span API on Linux.
#include <unistd.h>

#include <cerrno>
#include <new>

#include "runtime/linux/process.h"
#include "runtime/linux/thread_counters.h"
#include "runtime/requests.h"

namespace footfall::runtime {

namespace {

constexpr const char* kUsualEvents =
    "cycles,instructions,branches,branch-misses,cache-misses,page-faults";
constexpr const char* kUsualSimulatedEvents = "instructions,reads,writes,branches,cache-misses";

// Unlikely values, so that a span that was never started is seldom taken for one.
enum class State : uint64_t {
  kRunning = 0x7370616e'00000001,
  kStopped,
  kOfOtherThread,
  kAcrossFork,
  kNotSimulated,
};

struct [[gnu::may_alias]] Span {
  State state;
  footfall_events* events;
  uint64_t epoch;
  Snapshot snapshot;  // at its start, and then the difference
};
static_assert(sizeof(Span) <= sizeof(footfall_span));

// Unlike a thread's id or address, never given to another.
[[gnu::tls_model("initial-exec")]] thread_local uint64_t thread_number = 0;
std::atomic<uint64_t> last_thread_number;

Kernel real_kernel;

}  // namespace

}  // namespace footfall::runtime

using namespace footfall::runtime;

struct footfall_events {  // NOLINT(readability-identifier-naming)
  void open() {
    const int programs = errno;
    epoch = Epoch::current();
    counters.open(names, may_read_pages());
    // So that no span pays for the first use of this code and these pages.
    footfall_span span;
    footfall_span_start(this, &span);
    footfall_span_stop(&span);
    errno = programs;
  }

  bool simulate(Snapshot& out) const {
    std::array<uint64_t, kMaxEvents> values{};
    if (request(FOOTFALL_REQUEST_READ, list.c_str(), values.data(), names.size()) == 0)
      return false;
    out.time_ns = out.switches = out.unread = out.untimed = 0;
    for (size_t i = 0; i < names.size(); ++i) {
      out.readings[i] = {values[i], 0, 0};
      out.unread |= values[i] == FOOTFALL_NOT_SIMULATED ? 1U << i : 0;
    }
    return true;
  }

  uint64_t thread = 0;
  uint64_t epoch = 0;
  bool is_simulated = listener == Listener::kRecorder;
  ThreadCounters counters{real_kernel};
  EventNames names;
  EventList list;  // as the recorder takes them
};

footfall_events* footfall_open(const char* names) {
  if (names == nullptr)
    names = listener == Listener::kRecorder ? kUsualSimulatedEvents : kUsualEvents;
  void* memory = map_memory(sizeof(footfall_events));
  if (memory == nullptr) return nullptr;
  auto* events = new (memory) footfall_events;
  if (!events->names.parse(names)) {
    unmap_memory(memory, sizeof *events);
    errno = E2BIG;
    return nullptr;
  }
  for (size_t i = 0; events->is_simulated && i < events->names.size(); ++i) {
    const EventList earlier = events->list;
    events->list.print("%s%s\n", earlier.c_str(), events->names[i].c_str());
  }
  if (thread_number == 0) thread_number = ++last_thread_number;
  events->thread = thread_number;
  if (!events->is_simulated) events->open();
  return events;
}

void footfall_close(footfall_events* events) {
  if (events == nullptr) return;
  const int programs = errno;
  if (!events->is_simulated) events->counters.close(!Epoch::is_current(events->epoch));
  unmap_memory(events, sizeof *events);
  errno = programs;
}

void footfall_span_start(footfall_events* events, footfall_span* opaque) {
  Span& span = *reinterpret_cast<Span*>(opaque);
  span.events = events;
  span.state = State::kRunning;
  if (events == nullptr || events->thread != thread_number) [[unlikely]] {
    span.state = events == nullptr ? State{} : State::kOfOtherThread;
    return;
  }
  if (events->is_simulated) [[unlikely]] {
    span.epoch = ::getpid();
    if (!events->simulate(span.snapshot)) span.state = State::kNotSimulated;
    return;
  }
  if (!Epoch::is_current(events->epoch)) [[unlikely]] {  // those counters are the parent's
    events->counters.close(true);
    events->open();
  }
  span.epoch = events->epoch;
  events->counters.start(span.snapshot);
}

void footfall_span_stop(footfall_span* opaque) {
  Span& span = *reinterpret_cast<Span*>(opaque);
  if (span.state != State::kRunning) return;
  const footfall_events& events = *span.events;
  Snapshot end;
  if (events.thread != thread_number) [[unlikely]] {
    span.state = State::kOfOtherThread;
  } else if (events.is_simulated) [[unlikely]] {
    span.state = span.epoch != static_cast<uint64_t>(::getpid()) ? State::kAcrossFork
                 : events.simulate(end)                          ? State::kStopped
                                                                 : State::kNotSimulated;
  } else if (!Epoch::is_current(span.epoch)) [[unlikely]] {
    span.state = State::kAcrossFork;
  } else {
    events.counters.stop(end);
    span.state = State::kStopped;
  }
  if (span.state == State::kStopped) span.snapshot.close(end, events.names.size());
}

void footfall_span_result(const footfall_span* opaque, footfall_result* result) {
  const Span& span = *reinterpret_cast<const Span*>(opaque);
  if (span.state < State::kRunning || span.state > State::kNotSimulated)
    return start_result(*result, nullptr, kNeverStarted);
  const footfall_events& events = *span.events;
  const char* const reason =
      span.state == State::kRunning         ? kNeverStopped
      : span.state == State::kOfOtherThread ? kOfAnotherThread
      : span.state == State::kAcrossFork    ? "the span was started before a fork, by the parent"
      : span.state == State::kNotSimulated
          ? "spans are simulated by `footfall run` when it counts the whole run, and not by "
            "`footfall record`"
          : "`footfall run` simulates only instructions, reads, writes, branches and misses, such "
            "as L1.misses; run the program by itself for this";
  start_result(*result, &events.names, reason);
  if (span.state != State::kStopped) return;

  const Snapshot& difference = span.snapshot;
  const auto give = [](footfall_count& count, const footfall_count& found) {
    count = {count.name, found.value, found.status, found.note};
  };
  for (size_t i = 0; i < result->size; ++i) {
    if (!events.is_simulated) {
      give(result->events[i], events.counters.count(difference, i));
    } else if ((difference.unread >> i & 1) == 0) {
      give(result->events[i], {"", difference.readings[i].count, FOOTFALL_SIMULATED, ""});
    }
  }
  if (events.is_simulated) return;
  give(result->elapsed_ns, {"", difference.time_ns, FOOTFALL_COUNTED, ""});
  give(result->context_switches, {"", difference.switches, FOOTFALL_COUNTED, ""});
}
