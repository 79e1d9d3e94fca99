#include "timeline/wait_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "model/function_name.h"
#include "timeline/labels.h"
#include "timeline/wait_phrases.h"
#include "timeline/wait_reasons.h"

namespace footfall {

namespace {

using WaitRows = std::vector<std::vector<std::string>>;

constexpr size_t kWaitsShown = 6;
constexpr size_t kIdleWaitsShown = 3;
constexpr size_t kStepsShown = 5;
constexpr size_t kProcessesShown = 16;
constexpr size_t kMostIndents = 8;

// The threads, what the user's function called, its callers, and who ended the wait.
std::string wait_details(const TimelineReport& timeline, const Wait& wait) {
  const TimelineStack& stack = timeline.stacks[wait.stack];
  std::string text =
      wait.threads.size() > 1 ? counted(wait.threads.size(), "thread") + " like " : "";
  text += timeline.texts[wait.thread_name].empty() ? "a thread" : timeline.texts[wait.thread_name];
  const auto own = std::find(stack.frames.rbegin(), stack.frames.rend(), stack.function);
  if (own != stack.frames.rbegin() && own != stack.frames.rend()) {
    const std::string& callee = timeline.texts[*std::prev(own)];
    if (!callee.starts_with('[')) text += ", in " + brief_name(callee);
  }
  if (const std::string callers = callers_label(timeline, wait.stack); !callers.empty())
    text += "; called from " + callers;
  if (wait.stack == 0) text += "; no stack";
  if (wait.wakers.empty()) return text;
  const WaitWaker& waker = wait.wakers[0];
  return text + "; woken by " + timeline.texts[waker.name] +
         (timeline.stacks[waker.stack].function != 0 ? " in " + stack_label(timeline, waker.stack)
                                                     : "");
}

std::string waits_table(const TimelineReport& timeline, const TextStyle& style, bool is_idle) {
  std::vector<const Wait*> waits;
  for (const Wait& wait : timeline.waits) {
    if (wait.is_idle == is_idle) waits.push_back(&wait);
  }
  if (waits.empty()) return "";
  const size_t shown =
      std::min(waits.size(), style.top.value_or(is_idle ? kIdleWaitsShown : kWaitsShown));
  const bool has_path = !is_idle && !timeline.critical_path.empty();
  WaitRows rows = {{is_idle ? "Idle waits" : "Longest waits", "Blocked", "Count", "In"}};
  if (has_path) rows[0].insert(rows[0].begin() + 2, "Critical");
  for (size_t i = 0; i < shown; ++i) {
    const Wait& wait = *waits[i];
    const std::string& call = timeline.texts[wait.system_call];
    const bool says_more = wait.reason == WaitReason::kLock || call.starts_with("futex");
    const char* const about = wait.estimated_ns > wait.blocked_ns / 20 ? "~" : "";
    rows.push_back({wait_label(timeline, wait), about + time_label(wait.blocked_ns),
                    about + short_count(wait.count),
                    says_more      ? fmt::format("{} {}", fit(call, 12), name_of(wait.reason))
                    : call.empty() ? "-"
                                   : fit(call, 18)});
    if (has_path)
      rows.back().insert(rows.back().begin() + 2,
                         percent(wait.critical_ns, timeline.last_ns - timeline.first_ns));
  }
  uint64_t rest = 0;
  for (size_t i = shown; i < waits.size(); ++i) rest += waits[i]->blocked_ns;
  if (shown < waits.size())
    rows.push_back({counted(waits.size() - shown, "other"), time_label(rest)});

  const std::string plain = table(rows, style, 20);
  const std::vector<std::string_view> lines = split(plain, '\n');
  std::string out;
  for (size_t i = 0; i < rows.size(); ++i) {
    out.append(lines[i]).append("\n");
    if (i == 0 || i > shown) continue;
    const std::string details =
        wrap(printable(wait_details(timeline, *waits[i - 1])), style.width - 4);
    for (const std::string_view line : split(trim(details), '\n'))
      out.append("    ").append(line).append("\n");
  }
  return out;
}

std::string path_table(const TimelineReport& timeline, const TextStyle& style,
                       const std::string& title, const std::vector<Activity>& path) {
  std::vector<std::pair<std::string, uint64_t>> steps;
  std::map<std::string, size_t> places;
  uint64_t total = 0;
  for (const Activity& activity : path) {
    const auto [place, is_new] =
        places.try_emplace(activity_phrase(timeline, activity), steps.size());
    if (is_new) steps.emplace_back(place->first, 0);
    steps[place->second].second += activity.ns;
    total += activity.ns;
  }
  std::ranges::stable_sort(steps, std::greater<>(), [](const auto& step) { return step.second; });
  WaitRows rows = {{title, "Time", "Share"}};
  uint64_t rest = total;
  const size_t shown = std::min(steps.size(), style.top.value_or(kStepsShown));
  for (size_t i = 0; i < shown; rest -= steps[i++].second)
    rows.push_back({steps[i].first, time_label(steps[i].second), percent(steps[i].second, total)});
  if (shown < steps.size())
    rows.push_back(
        {counted(steps.size() - shown, "other"), time_label(rest), percent(rest, total)});
  return path.empty() ? "" : table(rows, style, 20);
}

}  // namespace

std::string timeline_findings_text(const TimelineReport& timeline, const TextStyle& style) {
  std::string out = timeline.findings.empty() ? "" : bold("Findings", style) + "\n";
  for (size_t i = 0; i < timeline.findings.size(); ++i) {
    const TimelineFinding& finding = timeline.findings[i];
    out += wrap(fmt::format("{}. [{}] {}", i + 1, finding.kind, printable(finding.message)),
                style.width);
  }
  if (timeline.summary.empty()) return out;
  return out + (out.empty() ? "" : "\n") + wrap(printable(timeline.summary), style.width);
}

std::string longest_waits_text(const TimelineReport& timeline, const TextStyle& style) {
  const std::string costly = waits_table(timeline, style, false);
  const std::string idle = waits_table(timeline, style, true);
  return costly + (costly.empty() || idle.empty() ? "" : "\n") + idle;
}

std::string critical_paths_text(const TimelineReport& timeline, const TextStyle& style) {
  std::string out = path_table(timeline, style, "The critical path", timeline.critical_path);
  const std::vector<const TimelineFunction*> regions = longest_first(timeline.regions);
  if (regions.empty() || regions[0]->critical_path.empty()) return out;
  return out + (out.empty() ? "" : "\n") +
         path_table(timeline, style, "The critical path of " + regions[0]->function.name,
                    regions[0]->critical_path);
}

// The rows are the processes that lasted longest, with their ancestors.
std::string process_tree_text(const TimelineReport& timeline, const TextStyle& style) {
  const std::vector<TimelineProcess>& all = timeline.processes;
  if (all.size() < 2) return "";
  std::vector<uint32_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](uint32_t row) {
    return timeline.has_every_thread ? all[row].tree_on_cpu_ns
                                     : static_cast<uint64_t>(all[row].end_ns - all[row].start_ns);
  });
  std::set<uint32_t> shown;
  for (const uint32_t first : order) {
    if (shown.size() >= style.top.value_or(kProcessesShown)) break;
    for (uint32_t row = first; row != kNoRow && shown.insert(row).second;) row = all[row].parent;
  }
  WaitRows rows = {{"Processes", "Pid", "Start", "Wall time", "On CPU"}};
  for (const uint32_t row : shown) {
    const TimelineProcess& process = all[row];
    rows.push_back(
        {std::string(std::min<size_t>(process.depth, kMostIndents), ' ') + command_label(process),
         std::to_string(process.pid), time_label(process.start_ns - timeline.first_ns),
         time_label(process.end_ns - process.start_ns), time_label(process.time.on_cpu_ns)});
  }
  if (shown.size() < all.size())
    rows.push_back({"and " + with_commas(all.size() - shown.size()) + " more"});
  return table(rows, style, 20);
}

}  // namespace footfall
