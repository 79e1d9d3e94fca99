#include "timeline/wait_phrases.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"
#include "timeline/labels.h"

namespace footfall {

namespace {

constexpr size_t kMostActivitiesNamed = 3;
constexpr uint64_t kLeastNamedShare = 10;  // 1/N

std::string verb_for(const TimelineReport& timeline, const Wait& wait) {
  if (wait.reason == WaitReason::kLock) return "waits for a lock";
  if (wait.reason == WaitReason::kSleep) return "sleeps";
  if (wait.reason == WaitReason::kIo) return "waits for I/O";
  return wait.system_call != 0 && wait.reason != WaitReason::kCondition
             ? "waits for " + timeline.texts[wait.system_call]
             : "is blocked";
}

}  // namespace

std::string rough_time(uint64_t nanoseconds) {
  for (const auto& [unit, size] :
       {std::pair("s", 1e9), std::pair("ms", 1e6), std::pair("us", 1e3)}) {
    const double value = static_cast<double>(nanoseconds) / size;
    if (value >= 1)
      return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
  }
  return time_label(nanoseconds);
}

std::string command_label(const TimelineProcess& process) {
  std::vector<std::string> words = process.command;
  if (words.empty()) return process.name;
  if (words[0].find(' ') == std::string::npos) words[0] = std::string(base_name(words[0]));
  return words.size() > 1 ? shell_words(words) : words[0];
}

std::string callers_label(const TimelineReport& timeline, uint32_t stack) {
  constexpr size_t kMostCallers = 3;
  const TimelineStack& row = timeline.stacks[stack];
  std::string text;
  size_t callers = 0;
  for (auto frame = std::find(row.frames.rbegin(), row.frames.rend(), row.function);
       frame != row.frames.rend() && callers < kMostCallers; ++frame) {
    const std::string& name = timeline.texts[*frame];
    if (name == "start_thread" || name.starts_with("__libc_start")) break;
    if (*frame != row.function && !name.starts_with('['))
      text += (callers++ == 0 ? "" : " < ") + brief_name(name);
  }
  return text;
}

std::string activity_phrase(const TimelineReport& timeline, const Activity& activity) {
  if (activity.state == ThreadState::kUnknown) return "is unknown";
  if (activity.state == ThreadState::kRunnable) return "waits for a core";
  if (activity.state == ThreadState::kBlocked) {
    const Wait& wait = timeline.waits[activity.wait];
    return verb_for(timeline, wait) + " in " + wait_label(timeline, wait);
  }
  if (activity.stack != 0) return "runs in " + stack_label(timeline, activity.stack);
  return activity.name != 0 ? "runs in " + timeline.texts[activity.name] : "runs";
}

std::string activities_phrase(const TimelineReport& timeline, const std::vector<Activity>& all) {
  std::map<std::string, uint64_t> sums;
  uint64_t total = 0;
  for (const Activity& activity : all) {
    sums[activity_phrase(timeline, activity)] += activity.ns;
    total += activity.ns;
  }
  std::vector<std::pair<std::string, uint64_t>> parts(sums.begin(), sums.end());
  std::ranges::stable_sort(parts, std::greater<>(), [](const auto& part) { return part.second; });
  while (parts.size() > kMostActivitiesNamed ||
         (parts.size() > 1 && parts.back().second < total / kLeastNamedShare))
    parts.pop_back();
  std::string phrase;
  for (size_t i = 0; i < parts.size(); ++i) {
    phrase += i == 0 ? "" : i + 1 < parts.size() ? ", " : " or ";
    phrase += fmt::format("{} for {}{}", parts[i].first, percent(parts[i].second, total),
                          i == 0 ? " of the time" : "");
  }
  return phrase;
}

}  // namespace footfall
