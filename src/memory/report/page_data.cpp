#include "memory/report/page_data.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "memory/report/bursts.h"
#include "memory/report/json.h"
#include "memory/report/layouts.h"
#include "memory/report/source_excerpts.h"
#include "memory/report/time_summary.h"
#include "model/function_name.h"

namespace footfall {

namespace {

// Only the largest window sizes are kept: zooming needs none below a thousandth of a bucket.
Json threads_json(const MemoryReport& memory, size_t most) {
  constexpr size_t kWindowSizes = 17;
  std::vector<const ThreadReport*> threads;
  for (const ThreadReport& thread : memory.threads) {
    if (!thread.working_set.empty()) threads.push_back(&thread);
  }
  std::ranges::stable_sort(threads, std::greater<>(),
                           [](const ThreadReport* thread) { return thread->totals.accesses(); });
  const auto series_json = [](const WorkingSetSeries& series) {
    const WindowSeries& exact = series.exact;
    Json means = Json::array();
    for (size_t i = 0; i < exact.buckets.size(); ++i)
      means.push_back((exact.buckets[i].sum + exact.windows_in(i) / 2) / exact.windows_in(i));
    Json out = {{"window", series.window_accesses},
                {"windows_per_bucket", exact.windows_per_bucket},
                {"mean", std::move(means)}};
    if (exact.windows_per_bucket == 1) return out;
    out["min"] = list(exact.buckets, [](const WindowBucket& bucket) { return bucket.min; });
    out["max"] = list(exact.buckets, [](const WindowBucket& bucket) { return bucket.max; });
    return out;
  };
  return list(
      threads,
      [&](const ThreadReport* thread) {
        const std::span<const WorkingSetSeries> all = thread->working_set;
        return Json{{"pid", thread->pid},
                    {"tid", thread->tid},
                    {"program", base_name(thread->program)},
                    {"accesses", thread->totals.accesses()},
                    {"series", list(all.last(std::min(all.size(), kWindowSizes)), series_json)}};
      },
      most);
}

Json memory_flame_json(const Explanation& explanation, size_t most) {
  const auto values_of = [&](const CountRow& cost) {
    std::vector<uint64_t> values(explanation.whole.cost.levels() + 2, cost.accesses());
    values[0] = cost.at("stall_ns");
    for (size_t level = 0; level + 2 < values.size(); ++level)
      values[level + 1] = cost.misses(level);
    return values;
  };
  std::vector<FlamePath> paths;
  for (const CallPath& path : explanation.call_paths)
    paths.push_back({path.depth, &path.function, false, values_of(path.inclusive)});
  return flame_json(paths, values_of(explanation.whole.cost), most);
}

Json heat_map_json(const HeatMap& map) {
  return {{"pid", map.pid},
          {"row_bytes", map.row_bytes},
          {"column_touches", map.column_touches},
          {"rows", list(map.rows, [](const HeatMap::Row& row) {
             return Json{{"address", fmt::format("{:#x}", row.address)},
                         {"object", row.object},
                         {"misses", row.misses}};
           })}};
}

// Lists the metrics that need columns besides the page's built-in reads, writes and misses.
void add_further_metrics(const CountRow& total, Json& memory) {
  for (const Metric metric : Metric::all()) {
    if (metric->visibility == MetricInfo::kEverywhere && total.width(metric) > 0 &&
        metric.index() > Metric("misses").index()) {
      memory["metrics"].push_back({{"name", metric->name},
                                   {"is_per_level", metric->shape == MetricInfo::kPerLevel},
                                   {"is_time", metric->unit == MetricInfo::kNanoseconds}});
    }
  }
}

}  // namespace

void adapt_memory_for_page(const Report& report, const PageLimits& limits, Json& root) {
  const auto excerpt_json = [&](const SourceExcerpt& source) {
    return Json{
        {"file", source.file},
        {"why_withheld", source.why_withheld},
        {"lines", list(
                      source.lines, [](const auto& line) { return Json(line); }, limits.rows)}};
  };
  root["sources"] = list(read_excerpts(report), excerpt_json, limits.rows / 32);
  const auto& memory = report.get<MemoryReport>();
  Json& out = root["memory"];
  out.erase("per_thread");
  if (memory.instruction_cache) {
    out["instruction_cache"] = out["caches"].back();
    out["caches"].erase(memory.caches.size());
  }
  out["processes"] = memory.processes.size();
  out["working_set"] = threads_json(memory, limits.nested_rows());
  add_further_metrics(memory.counts, out);
  if (memory.bursts) out["bursts"]["summary"] = bursts_in_words(*memory.bursts);
  if (memory.time) {
    out["time"].erase("costs");
    out["time"]["summary"] = time_in_words(*memory.time, report.metadata);
  }
  const auto* explanation = report.find<Explanation>();
  if (explanation == nullptr) return;
  for (Json& object : out["objects"]) {
    shorten(object["lines"], limits.nested_rows());
    if (object.contains("type"))
      object["brief_type"] = brief_type_name(object["type"].get<std::string>());
  }
  for (Json& type : out["types"]) {
    type["brief_name"] = brief_type_name(type["name"].get<std::string>());
    shorten(type["objects"], limits.nested_rows());
  }
  for (Json& finding : out["findings"]) {
    if (finding.contains("what_if"))
      finding["command"] = what_if_command(report, finding["what_if"]);
  }
  out["lines"] = std::move(out["user_lines"]);
  out.erase("user_lines");
  for (Json& line : out["lines"]) {
    shorten(line["library"], limits.nested_rows());
    for (Json& part : line["library"])
      part["brief_name"] = brief_name(part["function"].get<std::string>());
  }
  out["flame"] = memory_flame_json(*explanation, limits.paths());
  out["heat_map"] = heat_map_json(explanation->heat_map);
}

void adapt_estimate_for_page(const Report& report, const PageLimits& /*limits*/, Json& root) {
  Json estimate = std::move(root["memory"]);
  estimate["caches"] = list(report.get<EstimateReport>().caches, [](const CacheShape& cache) {
    return Json{{"name", cache.name}, {"size_bytes", cache.size_bytes}};
  });
  root.erase("memory");
  root["estimated"] = std::move(estimate);
}

}  // namespace footfall
