#include "capture/perf/run_counters.h"

#include <unistd.h>

#include <map>

#include "base/text.h"
#include "capture/perf/as_count.h"
#include "runtime/linux/open_event.h"
#include "runtime/linux/snapshot.h"
#include "runtime/linux/usage.h"

namespace footfall {

struct RunCounters::Event {
  std::string name;
  runtime::EventSpec spec;
  std::vector<Descriptor> parts{};
  std::string problem{};
  bool is_user_only = false;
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

// Each event is opened by itself, so that the kernel can share out the counters as it likes; only
// top-down metrics must be in a group. They never count for footfall, which makes no exec.
RunCounters::RunCounters(const std::vector<std::string>& events) {
  using runtime::TopDown;
  runtime::Kernel kernel;
  const runtime::CorePmus cores(kernel);
  for (const std::string& name : events)
    events_.push_back({name, runtime::specify(kernel, cores, name)});

  // A core has one counter of slots, so all metrics of the same modes share a leader.
  std::map<std::pair<uint32_t, runtime::EventSpec::Modes>, int> slots;
  const auto open = [&](const runtime::EventSpec& spec, const runtime::Encoding& part, int leader) {
    perf_event_attr attributes{};
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = leader < 0 ? 1 : 0;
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
          event.parts.emplace_back(opened.fd);
          event.is_user_only |= opened.is_user_only;
        } else {
          event.problem = runtime::explain_refusal(kernel, cores, spec, -opened.fd).view();
          spec.covers_all_cores = false;
        }
      }
    }
  }
}

RunCounters::~RunCounters() = default;

Count RunCounters::read(const Event& event, const Program& program) {
  const auto unavailable = [&](std::string why) {
    return Count{event.name, 0, CountStatus::kUnavailable, std::move(why)};
  };
  const runtime::Usage usage = event.spec.usage;
  if (event.parts.empty() && (usage == runtime::Usage::kNone || !program.status()))
    return unavailable(event.problem);
  if (event.parts.empty()) {
    const uint64_t last = runtime::figure_in(program.ended().usage, usage);
    return {event.name, last - std::min(last, runtime::figure_in(program.started().usage, usage)),
            CountStatus::kCounted,
            "from the kernel's accounts, which leave out children that nobody waited for"};
  }

  runtime::CounterReading sum{0, UINT64_MAX, 0};
  for (const Descriptor& part : event.parts) {
    runtime::CounterReading reading{};
    if (::read(part.get(), &reading, sizeof reading) != sizeof reading)
      return unavailable(runtime::kUnread);
    sum = {sum.count + reading.count, std::min(sum.enabled_ns, reading.enabled_ns),
           sum.running_ns + reading.running_ns};
  }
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
  const std::chrono::nanoseconds elapsed = end - program.started().time;
  Counts counts{Count{"elapsed_ns", static_cast<uint64_t>(elapsed.count()), CountStatus::kCounted},
                {}};
  for (const Event& event : events_) counts.events.push_back(read(event, program));
  return counts;
}

}  // namespace footfall
