#include "memory/report/page_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "memory/report/bursts.h"
#include "memory/report/json.h"
#include "memory/report/layouts.h"
#include "memory/report/page_threads.h"
#include "memory/report/process_sums.h"
#include "memory/report/source_excerpts.h"
#include "memory/report/time_summary.h"
#include "output/page_flame.h"
#include "output/page_limits.h"

namespace footfall {

namespace {

// Its metrics are the stall, each cache's misses, and the accesses.
FlameTree memory_flame_tree(const Explanation& explanation) {
  const auto values_of = [&](const CountRow& cost) {
    std::vector<uint64_t> values(explanation.whole.cost.levels() + 2, cost.accesses());
    values[0] = cost.at("stall_ns");
    for (size_t level = 0; level + 2 < values.size(); ++level)
      values[level + 1] = cost.misses(level);
    return values;
  };
  FlameTree tree{values_of(explanation.whole.cost)};
  for (const CallPath& path : explanation.call_paths)
    tree.paths.push_back({path.depth, &path.function, false, values_of(path.inclusive)});
  for (const FunctionCalls& calls : explanation.calls)
    tree.functions.push_back({0, &calls.function, false, values_of(calls.inclusive)});
  return tree;
}

// An excerpt has the costs of its own lines, because the table of lines may be cut.
Json sources_json(const Report& report, const MemoryReport& memory) {
  std::map<std::pair<std::string_view, uint64_t>, const CountRow*> costs;
  for (const SourceLineReport& row : memory.shown_lines()) costs[{row.file, row.line}] = &row.cost;
  return list(read_excerpts(report), [&](const SourceExcerpt& source) {
    Json own = Json::array();
    for (const auto& [number, text] : source.lines) {
      if (const auto found = costs.find({source.file, number}); found != costs.end())
        own.push_back(with_counts({{"line", number}}, *found->second, memory));
    }
    return Json{{"file", source.file},
                {"why_withheld", source.why_withheld},
                {"lines", list(source.lines, [](const auto& line) { return Json(line); })},
                {"costs", std::move(own)}};
  });
}

// The page shows one table of lines: the user's, if the report has them.
void adapt_lines(const MemoryReport& memory, Json& out) {
  if (!memory.user_lines.empty()) out["lines"] = std::move(out["user_lines"]);
  out.erase("user_lines");
  for (size_t i = 0; const SourceLineReport& row : memory.shown_lines()) {
    Json& json = out["lines"][i++];
    if (row.functions.empty()) continue;
    json["functions"] = list(row.functions, [&](const SourceLineReport::FunctionPart& part) {
      return with_counts({{"function", or_unknown(part.function)}}, part.cost, memory);
    });
  }
}

// A thread that execs has a row for each program, and is still one thread.
uint64_t distinct_threads(const MemoryReport& memory) {
  if (memory.processes.size() < 2) return memory.thread_count;
  std::set<std::pair<uint32_t, ThreadId>> tids;
  uint64_t summed = 0;
  for (const ThreadReport& thread : memory.threads) {
    summed += thread.summed_threads;
    if (thread.summed_threads == 0) tids.emplace(thread.input, thread.tid);
  }
  return std::max<uint64_t>(tids.size() + summed, 1);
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

void adapt_memory_for_page(const Report& report, Json& root) {
  const auto& memory = report.get<MemoryReport>();
  root["sources"] = sources_json(report, memory);
  Json& out = root["memory"];
  if (memory.instruction_cache) {
    out["instruction_cache"] = out["caches"].back();
    out["caches"].erase(memory.caches.size());
  }
  out.erase("working_set");
  for (size_t i = 0; i < memory.threads.size(); ++i)
    out["per_thread"][i]["name"] = page_thread_name(memory, i);
  for (size_t i = 0; i < memory.processes.size(); ++i)
    out["processes"][i]["command"] = shell_words(memory.processes[i].image.command);
  if (memory.processes.size() > 1) out["processes_in_words"] = processes_in_words(memory);
  out["distinct_threads"] = distinct_threads(memory);
  add_further_metrics(memory.counts, out);
  adapt_lines(memory, out);
  if (memory.bursts) out["bursts"]["summary"] = bursts_in_words(*memory.bursts);
  if (memory.time) {
    out["time"].erase("costs");
    out["time"]["summary"] = time_in_words(*memory.time, report.metadata);
    out["time"]["whole_ns"] = memory.time->whole_ns();
  }
  const auto* explanation = report.find<Explanation>();
  if (explanation == nullptr) return;
  for (Json& finding : out["findings"]) {
    if (finding.contains("what_if"))
      finding["command"] = what_if_command(report, finding["what_if"]);
  }
  out["heat_map"] = heat_map_json(explanation->heat_map);
}

Json memory_page_attachment(const Report& report, const PageLimits& limits) {
  Json out = {{"working_sets", working_sets_json(report.get<MemoryReport>(), limits.points())}};
  if (const auto* explanation = report.find<Explanation>())
    out["flame"] = flame_json(memory_flame_tree(*explanation), limits.paths());
  return {{"memory", std::move(out)}};
}

void adapt_estimate_for_page(const Report& report, Json& root) {
  Json estimate = std::move(root["memory"]);
  estimate["caches"] = list(report.get<EstimateReport>().caches, [](const CacheShape& cache) {
    return Json{{"name", cache.name}, {"size_bytes", cache.size_bytes}};
  });
  root.erase("memory");
  root["estimated"] = std::move(estimate);
}

}  // namespace footfall
