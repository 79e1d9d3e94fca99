#include "timeline/wait_phrases.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "timeline/labels.h"

namespace footfall {

namespace {

constexpr size_t kMostActivitiesNamed = 3;
constexpr uint64_t kLeastNamedShare = 10;  // 1/N

std::string verb_for(const TimelineReport& timeline, const Wait& wait) {
  if (wait.reason == WaitReason::kLock) return "waits for a lock";
  if (wait.reason == WaitReason::kSleep) return "sleeps";
  return wait.system_call != 0 ? "waits for " + timeline.texts[wait.system_call] : "is blocked";
}

}  // namespace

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
