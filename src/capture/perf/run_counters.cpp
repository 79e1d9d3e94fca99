#include "capture/perf/run_counters.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "base/text.h"
#include "capture/perf/as_count.h"
#include "capture/perf/targeted_kernel.h"
#include "formats/perf/running_process.h"
#include "runtime/linux/open_event.h"
#include "runtime/linux/snapshot.h"
#include "runtime/linux/usage.h"

namespace footfall {

struct RunCounters::Event {
  std::string name;
  runtime::EventSpec spec;
  std::map<pid_t, std::vector<Descriptor>> parts{};  // by thread
  std::string problem{};
  bool is_user_only = false;
  runtime::CounterReading left_out{};

  // Each part of a thread's is for one kind of core.
  std::optional<runtime::CounterReading> read() const {
    runtime::CounterReading sum{};
    for (const auto& [tid, own] : parts) {
      uint64_t enabled_ns = UINT64_MAX;
      for (const Descriptor& part : own) {
        runtime::CounterReading reading{};
        if (::read(part.get(), &reading, sizeof reading) != sizeof reading) return std::nullopt;
        sum.count += reading.count;
        sum.running_ns += reading.running_ns;
        enabled_ns = std::min(enabled_ns, reading.enabled_ns);
      }
      sum.enabled_ns += enabled_ns;
    }
    return {{sum.count - left_out.count, sum.enabled_ns - left_out.enabled_ns,
             sum.running_ns - left_out.running_ns}};
  }
};

std::vector<std::string> split_events(std::string_view list) {
  std::vector<std::string> names;
  for (std::string_view name = runtime::take_name(list); !name.empty();
       name = runtime::take_name(list)) {
    if (name.size() > runtime::EventName::kMostBytes)
      throw UsageError("--event: the name " + excerpt(name) + " is too long");
    names.emplace_back(name);
  }
  return names;
}

RunCounters::RunCounters(const std::vector<std::string>& events, std::optional<pid_t> attach) {
  constexpr int kMostTries = 8;
  runtime::Kernel kernel;
  const runtime::CorePmus cores(kernel);
  if (attach && status_number(*attach, "Tgid") != attach)
    throw Error(fmt::format("cannot attach to {}: there is no such process", *attach));
  if (attach) allow_many_open_files();
  // A thread that starts meanwhile may or may not have inherited the events.
  for (int tries = 0; tries < kMostTries; ++tries) {
    events_.clear();
    added_leaders_.clear();
    for (const std::string& name : events)
      events_.push_back({name, runtime::specify(kernel, cores, name)});
    if (!attach) {
      open_for(0);
      return;
    }
    const std::vector<pid_t> tids = threads_of(*attach);
    for (const pid_t tid : tids) open_for(tid);
    if (tids == threads_of(*attach)) break;
  }
  restart();
}

// Each event is opened by itself, so that the kernel can share out the counters as it likes; only
// top-down metrics must be in a group. They never count for footfall, which makes no exec.
void RunCounters::open_for(pid_t tid) {
  using runtime::TopDown;
  TargetedKernel kernel;
  kernel.tid = tid;
  const runtime::CorePmus cores(kernel);

  // A core has one counter of slots, so all metrics of the same modes share a leader.
  std::map<std::pair<uint32_t, runtime::EventSpec::Modes>, int> slots;
  const auto open = [&](const runtime::EventSpec& spec, const runtime::Encoding& part, int leader) {
    perf_event_attr attributes{};
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = leader < 0 && tid == 0 ? 1 : 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const runtime::OpenedEvent opened = runtime::open_event(kernel, spec, part, attributes, leader);
    if (part.top_down == TopDown::kSlots) slots.try_emplace({part.pmu, spec.modes}, opened.fd);
    return opened;
  };
  const auto open_with_leader = [&](const runtime::EventSpec& spec, const runtime::Encoding& part) {
    if (part.top_down != TopDown::kMetric) return open(spec, part, -1);
    if (!slots.contains({part.pmu, spec.modes})) {
      if (const int fd = open(spec, runtime::slots_for(part), -1).fd; fd >= 0)
        added_leaders_.emplace_back(fd);
    }
    const int leader = slots.at({part.pmu, spec.modes});
    return leader >= 0 ? open(spec, part, leader) : runtime::OpenedEvent{leader};
  };

  for (const bool takes_metrics : {false, true}) {
    for (Event& event : events_) {
      runtime::EventSpec& spec = event.spec;
      if ((spec.parts[0].top_down == TopDown::kMetric) != takes_metrics) continue;
      event.problem = spec.problem.view();
      for (const runtime::Encoding& part : std::span(spec.parts.data(), spec.part_count)) {
        const runtime::OpenedEvent opened = open_with_leader(spec, part);
        if (opened.fd >= 0) {
          event.parts[tid].emplace_back(opened.fd);
          event.is_user_only |= opened.is_user_only;
        } else if (tid != 0 && opened.fd == -EMFILE) {
          throw Error(
              "the process has too many threads for the limit on open files; raise ulimit -n");
        } else if (tid != 0 && (opened.fd == -EACCES || opened.fd == -EPERM) &&
                   spec.usage == runtime::Usage::kCpuTime) {
          throw Error(
              fmt::format("cannot attach to {}: the kernel refuses; this needs CAP_PERFMON (sudo), "
                          "or the process's own user with kernel.perf_event_paranoid at most 2",
                          tid));
        } else if (opened.fd != -ESRCH) {
          event.problem = runtime::explain_refusal(kernel, cores, spec, -opened.fd).view();
          spec.covers_all_cores = false;
        }
      }
    }
  }
}

RunCounters::~RunCounters() = default;

void RunCounters::restart() {
  restarted_at_ = std::chrono::steady_clock::now();
  for (Event& event : events_) {
    event.left_out = {};
    event.left_out = event.read().value_or(runtime::CounterReading{});
  }
}

Count RunCounters::read(const Event& event, const Program& program) {
  const auto unavailable = [&](std::string why) {
    return Count{event.name, 0, CountStatus::kUnavailable, std::move(why)};
  };
  const runtime::Usage usage = event.spec.usage;
  if (event.parts.empty() && (usage == runtime::Usage::kNone || !program.status() || restarted_at_))
    return unavailable(event.problem);
  if (event.parts.empty()) {
    const uint64_t last = runtime::figure_in(program.ended().usage, usage);
    return {event.name, last - std::min(last, runtime::figure_in(program.started().usage, usage)),
            CountStatus::kCounted,
            "from the kernel's accounts, which leave out children that nobody waited for"};
  }

  const std::optional<runtime::CounterReading> reading = event.read();
  if (!reading) return unavailable(runtime::kUnread);
  const runtime::CounterReading& sum = *reading;
  // An event's time passes only while a thread runs.
  if (sum.enabled_ns == 0 && restarted_at_) return {event.name, 0, CountStatus::kCounted};
  if (sum.enabled_ns == 0) {
    return unavailable(
        "the kernel lets nobody count a program that gains privileges or cannot be read; run a "
        "plain copy of it");
  }
  if (sum.running_ns > 0 && sum.count == 0 && event.spec.never_stands_still)
    return unavailable(runtime::kStoodStill);
  Count count = as_count(event.name, runtime::settle(sum, event.spec.covers_all_cores));
  count.is_user_only = event.is_user_only && count.is_available();
  if (count.is_user_only && count.note.empty()) count.note = runtime::kUserOnly;
  return count;
}

Counts RunCounters::read(const Program& program) {
  const auto end = program.status() ? program.ended().time : std::chrono::steady_clock::now();
  const std::chrono::nanoseconds elapsed =
      end - std::min(end, restarted_at_.value_or(program.started().time));
  Counts counts{Count{"elapsed_ns", static_cast<uint64_t>(elapsed.count()), CountStatus::kCounted},
                {}};
  for (const Event& event : events_) counts.events.push_back(read(event, program));
  return counts;
}

}  // namespace footfall
