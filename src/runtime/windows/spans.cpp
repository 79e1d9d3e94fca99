// The API on Windows. No command of footfall's runs there, so the markers do nothing.
#include <atomic>
#include <cerrno>
#include <memory>
#include <new>
#include <string>

#include "runtime/event_names.h"
#include "runtime/windows/session.h"

namespace footfall::runtime {

namespace {

constexpr const char* kUsualWindowsEvents = "cycles,instructions,branch-misses";

struct Source {
  std::string name;
  ULONG number;
};

// Their names differ from one processor to the next.
std::vector<Source> list_sources() {
  ULONG bytes = 0;
  TraceQueryInformation(0, TraceProfileSourceListInfo, nullptr, 0, &bytes);
  std::vector<uint64_t> buffer(bytes / sizeof(uint64_t) + 2);
  if (bytes == 0 || TraceQueryInformation(0, TraceProfileSourceListInfo, buffer.data(), bytes,
                                          &bytes) != ERROR_SUCCESS)
    return {};
  std::vector<Source> sources;
  const char* const start = reinterpret_cast<const char*>(buffer.data());
  for (size_t at = 0; at + sizeof(PROFILE_SOURCE_INFO) <= bytes;) {
    const auto& info = *reinterpret_cast<const PROFILE_SOURCE_INFO*>(start + at);
    const std::wstring_view name = info.Description;
    if (name != L"Timer") sources.push_back({{name.begin(), name.end()}, info.Source});
    if (info.NextEntryOffset == 0) break;
    at += info.NextEntryOffset;
  }
  return sources;
}

const Source* find_source(const std::vector<Source>& sources, const EventName& name) {
  constexpr std::pair<const char*, const char*> kSpellings[] = {
      {"cycles", "TotalCycles"},
      {"cycles", "UnhaltedCoreCycles"},
      {"ref-cycles", "UnhaltedReferenceCycles"},
      {"instructions", "InstructionRetired"},
      {"instructions", "InstructionsRetiredFixed"},
      {"instructions", "TotalIssues"},
      {"branches", "BranchInstructions"},
      {"branch-misses", "BranchMispredictions"},
      {"cache-references", "LLCReference"},
      {"cache-misses", "CacheMisses"},
      {"cache-misses", "LLCMisses"},
      {"L1-dcache-load-misses", "DcacheMisses"},
      {"L1-icache-load-misses", "IcacheMisses"}};
  const auto named = [&](const char* wanted) -> const Source* {
    const auto found = std::ranges::find_if(
        sources, [&](const Source& source) { return _stricmp(source.name.c_str(), wanted) == 0; });
    return found != sources.end() ? &*found : nullptr;
  };
  for (const auto& [generic, spelling] : kSpellings) {
    if (name.view() == generic && named(spelling) != nullptr) return named(spelling);
  }
  return named(name.c_str());
}

void explain_missing(const std::vector<Source>& sources, Note& problem) {
  if (sources.empty()) {
    return problem.assign(
        "Windows offers no counters here; in a virtual machine, turn on its virtual PMU");
  }
  std::string names;
  for (const Source& source : sources) names += (names.empty() ? "" : ", ") + source.name;
  problem.print("this processor has no such counter; `wpr -pmcsources` lists all of: %s",
                names.c_str());
}

// The first open set chooses the counters for the process, since a session's cannot change.
SRWLOCK session_lock = SRWLOCK_INIT;
std::weak_ptr<Session> shared_session;
std::atomic<uint64_t> last_span;

enum class WindowsState : uint64_t {
  kRunning = 0x7370616e'00000001,
  kStopped,
  kOfOtherThread,
  kLost
};

struct [[gnu::may_alias]] WindowsSpan {
  WindowsState state;
  footfall_events* events;
  uint64_t number;
};

bool is_switches(const EventName& name) {
  return name.view() == "context-switches" || name.view() == "cs";
}

}  // namespace

}  // namespace footfall::runtime

using namespace footfall::runtime;

struct footfall_events {  // NOLINT(readability-identifier-naming)
  void open() {
    const std::vector<Source> sources = list_sources();
    std::vector<ULONG> wanted;
    for (size_t i = 0; i < names.size(); ++i) {
      const Source* source = find_source(sources, names[i]);
      if (source != nullptr && std::ranges::count(wanted, source->number) == 0)
        wanted.push_back(source->number);
    }
    const Locked locked(session_lock);
    session = shared_session.lock();
    if (!session) shared_session = session = std::make_shared<Session>(wanted);
    const std::vector<ULONG>& counted = session->sources();
    for (size_t i = 0; i < names.size(); ++i) {
      const Source* source = find_source(sources, names[i]);
      if (source == nullptr) {
        explain_missing(sources, problems[i]);
        continue;
      }
      places[i] = std::ranges::find(counted, source->number) - counted.begin();
      if (places[i] < counted.size()) continue;
      problems[i] = session->counter_problem();
      if (problems[i].empty())
        problems[i].assign(
            "a process has one choice of counters; name it in the first open set too");
    }
  }

  DWORD thread = GetCurrentThreadId();
  EventNames names;
  std::shared_ptr<Session> session;
  std::array<size_t, kMaxEvents> places{};  // among the session's counters, unless it has a problem
  std::array<Note, kMaxEvents> problems;
};

footfall_events* footfall_open(const char* names) {
  try {
    auto events = std::make_unique<footfall_events>();
    if (!events->names.parse(names != nullptr ? names : kUsualWindowsEvents)) {
      errno = E2BIG;
      return nullptr;
    }
    events->open();
    return events.release();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
    return nullptr;
  }
}

void footfall_close(footfall_events* events) {
  const Locked locked(session_lock);
  delete events;
}

void footfall_span_start(footfall_events* events, footfall_span* opaque) {
  using enum WindowsState;
  WindowsSpan& span = *reinterpret_cast<WindowsSpan*>(opaque);
  span = {events != nullptr ? kRunning : WindowsState{}, events, ++last_span};
  if (events == nullptr) return;
  if (events->thread != GetCurrentThreadId()) {
    span.state = kOfOtherThread;
  } else if (!events->session->problem().empty() || !events->session->begin(span.number)) {
    span.state = kLost;
  }
}

void footfall_span_stop(footfall_span* opaque) {
  using enum WindowsState;
  WindowsSpan& span = *reinterpret_cast<WindowsSpan*>(opaque);
  if (span.state != kRunning) return;
  span.state = span.events->thread != GetCurrentThreadId() ? kOfOtherThread
               : span.events->session->end(span.number)    ? kStopped
                                                           : kLost;
}

void footfall_span_result(const footfall_span* opaque, footfall_result* result) {
  using enum WindowsState;
  const WindowsSpan& span = *reinterpret_cast<const WindowsSpan*>(opaque);
  if (span.state < kRunning || span.state > kLost)
    return start_result(*result, nullptr, kNeverStarted);
  const footfall_events& events = *span.events;
  Session& session = *events.session;
  const std::optional<CounterAccumulator::Outcome> outcome =
      span.state == kStopped ? session.wait_for(span.number, last_span) : std::nullopt;
  start_result(*result, &events.names,
               !session.problem().empty()     ? session.problem().c_str()
               : span.state == kRunning       ? kNeverStopped
               : span.state == kOfOtherThread ? kOfAnotherThread
                                              : "Windows lost events, or 65,536 later spans have "
                                                "taken its place; read results sooner");
  if (!outcome || !outcome->is_whole) return;
  const auto give = [](footfall_count& count, uint64_t value) {
    count = {count.name, value, FOOTFALL_COUNTED, ""};
  };
  give(result->elapsed_ns, outcome->totals.time);
  give(result->context_switches, outcome->totals.switches);
  for (size_t i = 0; i < result->size; ++i) {
    if (is_switches(events.names[i])) {
      give(result->events[i], outcome->totals.switches);
    } else if (events.problems[i].empty()) {
      give(result->events[i], outcome->totals.counts[events.places[i]]);
    } else {
      result->events[i].note = events.problems[i].c_str();
    }
  }
}

void footfall_region_begin(const char* /*name*/) {}
void footfall_region_end(const char* /*name*/) {}
void footfall_recording_start() {}
void footfall_recording_stop() {}

extern "C" BOOL WINAPI DllMain(HINSTANCE /*library*/, DWORD reason, void* /*reserved*/) {
  if (reason == DLL_PROCESS_DETACH && !shared_session.expired()) Session::stop_ours();
  return TRUE;
}
