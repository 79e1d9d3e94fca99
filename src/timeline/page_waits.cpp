#include "timeline/page_waits.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "output/json_tree.h"
#include "output/page_flame.h"
#include "timeline/labels.h"
#include "timeline/time_stacks.h"
#include "timeline/wait_json.h"
#include "timeline/wait_phrases.h"

namespace footfall {

namespace {

// The JSON report lists only a wait's first wakers. The page gets all, so that they add up.
Json page_wakers_json(const TimelineReport& timeline, const Wait& wait) {
  return list(wait.wakers, [&](const WaitWaker& waker) {
    const TimelineStack& stack = timeline.stacks[waker.stack];
    return Json{
        {"waker", or_unknown(timeline.texts[waker.name])},
        {"place", stack.function != 0 ? Json(stack_label(timeline, waker.stack)) : Json()},
        {"stack", list(stack.frames, [&](uint32_t frame) { return timeline.texts[frame]; })},
        {"blocked_ns", waker.blocked_ns}};
  });
}

// Its metrics are the time, and the part of it in which threads were blocked.
Json time_flame_json(const TimelineReport& timeline, StackTime time, size_t most) {
  std::vector<TimeStack> stacks = time_stacks(timeline, time);
  std::ranges::sort(stacks, {}, &TimeStack::frames);
  std::map<std::string_view, Function> functions;
  FlameTree tree{{0, 0}};
  std::vector<size_t> open;  // the paths of the previous stack's frames
  for (const TimeStack& stack : stacks) {
    const uint64_t blocked_ns = stack.state == ThreadState::kBlocked ? stack.ns : 0;
    tree.totals[0] += stack.ns;
    tree.totals[1] += blocked_ns;
    for (size_t depth = 0; depth < stack.frames.size(); ++depth) {
      const std::string_view name = stack.frames[depth];
      if (depth >= open.size() || tree.paths[open[depth]].function->name != name) {
        Function& function = functions[name];
        function.name = name;
        open.resize(depth);
        open.push_back(tree.paths.size());
        tree.paths.push_back({depth, &function, false, {0, 0}});
      }
      tree.paths[open[depth]].values[0] += stack.ns;
      tree.paths[open[depth]].values[1] += blocked_ns;
    }
  }
  return flame_json(tree, most);
}

}  // namespace

Json moment_json(const TimelineReport& timeline, const Stretch& stretch) {
  return stretch_json(timeline, stretch, "length_ns");
}

Json phrased_activities_json(const TimelineReport& timeline, const std::vector<Activity>& all) {
  struct Sum {
    std::string phrase;
    uint32_t wait;  // the longest of those that have the phrase
    uint64_t ns = 0;
  };
  std::vector<Sum> sums;
  std::map<std::string, size_t> places;
  for (const Activity& activity : all) {
    const auto [place, is_new] =
        places.try_emplace(activity_phrase(timeline, activity), sums.size());
    if (is_new) sums.push_back({place->first, activity.wait});
    sums[place->second].ns += activity.ns;
  }
  std::ranges::stable_sort(sums, std::greater<>(), &Sum::ns);
  return list(sums, [](const Sum& sum) {
    return Json{{"phrase", sum.phrase},
                {"wait", sum.wait != kNoRow ? Json(sum.wait) : Json()},
                {"time_ns", sum.ns}};
  });
}

void adapt_waits_for_page(const TimelineReport& timeline, Json& out) {
  Json costly = Json::array();
  Json idle = Json::array();
  for (size_t i = 0; i < timeline.waits.size(); ++i) {
    const Wait& wait = timeline.waits[i];
    Json row = std::move(out["waits"][i]);
    for (const char* key : {"waker", "waker_stack", "is_idle"}) row.erase(key);
    row["wait"] = i;  // Findings and activities refer to it by this number.
    row["label"] = wait_label(timeline, wait);
    row["longest"] = moment_json(timeline, wait.longest);
    row["wakers"] = page_wakers_json(timeline, wait);
    row["holder"] = phrased_activities_json(timeline, wait.holder);
    (wait.is_idle ? idle : costly).push_back(std::move(row));
  }
  out["waits"] = std::move(costly);
  out["idle_waits"] = std::move(idle);
  for (size_t i = 0; const TimelineFinding& finding : timeline.findings)
    out["findings"][i++]["longest"] = moment_json(timeline, finding.longest);
  out["critical_path"] = phrased_activities_json(timeline, timeline.critical_path);
  for (size_t i = 0; const TimelineProcess& process : timeline.processes) {
    const std::vector<std::string>& words = process.command;
    out["processes"][i++]["command"] = words.size() > 1 ? shell_words(words)
                                       : words.empty()  ? or_unknown(process.name)
                                                        : words[0];
  }
}

Json time_flames_json(const TimelineReport& timeline, size_t most) {
  Json out = Json::object();
  // With no stacks, the graphs would only repeat the table of threads.
  if (timeline.stacks.size() < 2) return out;
  out["blocked_flame"] = time_flame_json(timeline, StackTime::kBlocked, most);
  out["wall_flame"] = time_flame_json(timeline, StackTime::kWall, most);
  return out;
}

}  // namespace footfall
