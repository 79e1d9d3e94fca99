#include "timeline/labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

std::string host_prefix(const TimelineReport& timeline, uint32_t host) {
  return timeline.hosts.size() > 1 ? timeline.hosts[host] + ": " : "";
}

}  // namespace

std::string thread_label(const TimelineReport& timeline, uint32_t row) {
  const TimelineThread& thread = timeline.threads[row];
  if (!thread.tid) return host_prefix(timeline, thread.host) + "[unknown]";
  return fmt::format("{}{} {}", host_prefix(timeline, thread.host),
                     thread.name.empty() ? "thread" : thread.name, *thread.tid);
}

std::string cpu_label(const TimelineReport& timeline, uint32_t row) {
  return fmt::format("{}CPU {}", host_prefix(timeline, timeline.cpus[row].host),
                     timeline.cpus[row].number);
}

std::string stack_label(const TimelineReport& timeline, uint32_t stack) {
  const TimelineStack& row = timeline.stacks[stack];
  if (row.frames.empty()) return "[no stack]";
  std::string name =
      brief_name(timeline.texts[row.function != 0 ? row.function : row.frames.back()]);
  if (row.line == 0) return name;
  return fmt::format("{} ({}:{})", name, base_name(timeline.texts[row.file]), row.line);
}

std::string wait_label(const TimelineReport& timeline, const Wait& wait) {
  const std::string& threads = timeline.texts[wait.thread_name];
  if (timeline.stacks[wait.stack].function != 0) return stack_label(timeline, wait.stack);
  return threads.empty() ? "a thread" : threads;
}

std::string time_label(uint64_t nanoseconds) {
  return nanoseconds > 0 ? duration(static_cast<double>(nanoseconds)) : "0";
}

std::vector<uint32_t> threads_in_order(const TimelineReport& timeline) {
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < timeline.threads.size(); ++row) {
    const TimelineThread& thread = timeline.threads[row];
    if (thread.user_events > 0 || !thread.cpus.empty() || thread.time.known_ns() > 0)
      rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater<>(), [&](uint32_t row) {
    const TimelineThread& thread = timeline.threads[row];
    return std::tuple(thread.user_events > 0, thread.time.on_cpu_ns, thread.user_events);
  });
  return rows;
}

std::vector<uint32_t> cpus_in_order(const TimelineReport& timeline) {
  std::vector<uint32_t> rows(timeline.cpus.size());
  for (uint32_t row = 0; row < rows.size(); ++row) rows[row] = row;
  std::ranges::sort(rows, {}, [&](uint32_t row) {
    return std::pair(timeline.cpus[row].host, timeline.cpus[row].number);
  });
  return rows;
}

std::vector<const TimelineFunction*> longest_first(const std::vector<TimelineFunction>& functions) {
  std::vector<const TimelineFunction*> rows;
  for (const TimelineFunction& function : functions) {
    if (function.calls > 0 || function.wall_ns > 0) rows.push_back(&function);
  }
  std::ranges::stable_sort(rows, std::greater<>(), [](const TimelineFunction* row) {
    return std::pair(row->wall_ns, row->calls);
  });
  return rows;
}

std::vector<std::pair<WaitCause, uint64_t>> waits_in_order(const TimelineFunction& function) {
  std::vector<std::pair<WaitCause, uint64_t>> waits(function.waits.begin(), function.waits.end());
  std::ranges::stable_sort(waits, std::greater<>(), [](const auto& wait) { return wait.second; });
  return waits;
}

}  // namespace footfall
