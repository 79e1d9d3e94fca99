#include "timeline/page_data.h"

#include <algorithm>
#include <map>

#include "output/json_tree.h"
#include "output/page_limits.h"
#include "timeline/labels.h"
#include "timeline/page_lanes.h"
#include "timeline/page_waits.h"

namespace footfall {

namespace {

Json slice_moment_json(const TimelineReport& timeline, const Slice& slice) {
  return moment_json(timeline, {slice.start_ns, slice.length_ns, slice.owner});
}

// The longest slice of a kind for each value of one of its members.
std::map<uint32_t, const Slice*> longest_slices(const TimelineReport& timeline, Slice::Kind kind,
                                                uint32_t Slice::*key) {
  std::map<uint32_t, const Slice*> longest;
  for (const Slice& slice : timeline.slices) {
    if (slice.kind != kind) continue;
    const Slice*& known = longest[slice.*key];
    if (known == nullptr || slice.length_ns > known->length_ns) known = &slice;
  }
  return longest;
}

void adapt_threads(const TimelineReport& timeline, Json& rows) {
  const auto waits = longest_slices(timeline, Slice::Kind::kBlocked, &Slice::owner);
  for (size_t i = 0; const uint32_t thread : threads_in_order(timeline)) {
    Json& row = rows[i++];
    row["name"] = thread_label(timeline, thread);
    row.erase("host");
    if (const auto wait = waits.find(thread); wait != waits.end())
      row["longest"] = slice_moment_json(timeline, *wait->second);
  }
}

// A slice that --since or --until has clipped is not among the timed calls, and may be longer.
void adapt_system_calls(const TimelineReport& timeline, Json& rows) {
  std::map<std::pair<uint32_t, uint64_t>, size_t> by_longest;
  for (size_t i = 0; i < timeline.system_calls.size(); ++i)
    by_longest[{timeline.system_calls[i].name, timeline.system_calls[i].max_ns}] = i;
  for (const Slice& slice : timeline.slices) {
    if (slice.kind != Slice::Kind::kSystemCall) continue;
    if (const auto found = by_longest.extract({slice.what, slice.length_ns}))
      rows[found.mapped()]["longest"] = slice_moment_json(timeline, slice);
  }
}

void adapt_wakeups(const TimelineReport& timeline, Json& rows) {
  for (size_t i = 0; const Wakeup& wakeup : timeline.wakeups.worst) {
    Json& row = rows[i++];
    row["name"] = thread_label(timeline, wakeup.thread);
    row["since_ns"] = wakeup.time_ns - timeline.first_ns;
    const auto slice = std::ranges::find_if(timeline.slices, [&](const Slice& one) {
      return one.start_ns == wakeup.time_ns && one.kind == Slice::Kind::kRunnable &&
             one.owner == wakeup.thread;
    });
    if (slice != timeline.slices.end() && slice->more != kNoRow)
      row["waker"] = thread_label(timeline, slice->more);
  }
}

// For the rows of functions, or of regions.
void adapt_timed_code(const TimelineReport& timeline, const std::vector<TimelineFunction>& all,
                      Json& rows) {
  const auto text = [&](uint32_t number) {
    return number != 0 ? Json(timeline.texts[number]) : Json();
  };
  for (size_t i = 0; const TimelineFunction* code : longest_first(all)) {
    std::vector<std::pair<WaitCause, uint64_t>> own(code->own_waits.begin(), code->own_waits.end());
    std::ranges::stable_sort(own, std::greater<>(), [](const auto& wait) { return wait.second; });
    Json& row = rows[i++];
    row["longest"] = moment_json(timeline, code->longest);
    row["critical_path"] = phrased_activities_json(timeline, code->critical_path);
    row["own_waits"] = list(own, [&](const auto& wait) {
      return Json{{"system_call", text(wait.first.system_call)},
                  {"waker", text(wait.first.waker)},
                  {"blocked_ns", wait.second}};
    });
  }
}

}  // namespace

void adapt_timeline_for_page(const Report& report, Json& root) {
  const auto& timeline = report.get<TimelineReport>();
  Json& out = root["timeline"];
  for (size_t i = 0; const uint32_t cpu : cpus_in_order(timeline))
    out["cpus"][i++]["name"] = cpu_label(timeline, cpu);
  out["thread_count"] = std::ranges::count_if(threads_in_order(timeline), [&](uint32_t row) {
    return timeline.threads[row].tid.has_value();
  });
  adapt_threads(timeline, out["threads"]);
  adapt_system_calls(timeline, out["system_calls"]);
  adapt_wakeups(timeline, out["wakeups"]["worst"]);
  adapt_timed_code(timeline, timeline.functions, out["functions"]);
  adapt_timed_code(timeline, timeline.regions, out["regions"]);
  adapt_waits_for_page(timeline, out);
  out["lanes"] = lanes_json(timeline);
}

Json timeline_page_attachment(const Report& report, const PageLimits& limits) {
  return {{"timeline", time_flames_json(report.get<TimelineReport>(), limits.paths() / 2)}};
}

}  // namespace footfall
