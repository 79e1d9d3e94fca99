#include <fmt/format.h>

#include "memory/report/bursts.h"
#include "memory/report/json.h"

namespace footfall {

namespace {

double mean(uint64_t sum, uint64_t count) {
  return static_cast<double>(sum) / static_cast<double>(count);
}

void add_totals(Json& object, const Totals& totals, const MemoryReport& memory) {
  if (memory.has_instructions) object["instructions"] = totals.instructions;
  object["reads"] = totals.reads;
  object["writes"] = totals.writes;
  object["footprint_lines"] = totals.footprint_lines;
}

Json sizes_json(const SizeCounts& counts) {
  Json object;
  for (size_t i = 0; i < kSizeClasses; ++i) object[std::string(kSizeClassNames[i])] = counts[i];
  return object;
}

Json series_json(const WindowSeries& series) {
  Json means = Json::array();
  for (size_t i = 0; i < series.buckets.size(); ++i) {
    means.push_back(mean(series.buckets[i].sum, series.windows_in(i)));
  }
  return {{"windows_per_bucket", series.windows_per_bucket},
          {"min", list(series.buckets, [](const WindowBucket& bucket) { return bucket.min; })},
          {"mean", std::move(means)},
          {"max", list(series.buckets, [](const WindowBucket& bucket) { return bucket.max; })}};
}

Json windows_json(const WorkingSetSummary& summary) {
  Json object = {{"window_accesses", summary.window_accesses},
                 {"windows", summary.windows},
                 {"mean_lines", mean(summary.exact.sum, summary.windows)},
                 {"max_lines", summary.exact.max}};
  if (summary.estimated) {
    object["estimated_mean_lines"] = mean(summary.estimated->sum, summary.windows);
    object["estimated_max_lines"] = summary.estimated->max;
  }
  return object;
}

Json thread_windows_json(const WorkingSetSeries& series) {
  const bool estimated = series.estimated.windows > 0;
  Json object = windows_json({series.window_accesses, series.exact.windows, series.exact.whole(),
                              estimated ? std::optional(series.estimated.whole()) : std::nullopt});
  object["series"] = series_json(series.exact);
  if (estimated) object["estimated_series"] = series_json(series.estimated);
  return object;
}

Json cache_json(const CacheReport& cache) {
  return {{"name", cache.shape.name},         {"size_bytes", cache.shape.size_bytes},
          {"ways", cache.shape.ways},         {"shared", cache.shape.shared},
          {"accesses", cache.accesses},       {"misses", cache.misses()},
          {"read_misses", cache.read_misses}, {"write_misses", cache.write_misses},
          {"writebacks", cache.writebacks}};
}

Json time_json(const TimeReport& time) {
  return {
      {"predicted_ns", time.has_code ? Json(time.predicted_ns()) : Json()},
      {"stall_ns", time.stall_ns},
      {"calibrated", time.costs.is_calibrated},
      {"system_ns", time.has_system_time ? Json(time.system_ns) : Json()},
      {"stall_share",
       time.has_code ? Json(mean(time.stall_ns, std::max<uint64_t>(time.whole_ns(), 1))) : Json()},
      {"costs", costs_json(time.costs)}};
}

}  // namespace

Json with_counts(Json object, const CountRow& row, const MemoryReport& memory) {
  for (const Metric metric : Metric::all()) {
    if (metric->visibility == MetricInfo::kInternal) continue;
    for (size_t level = 0; level < row.width(metric); ++level) {
      Json& value = object[std::string(metric->name)];
      (metric->shape == MetricInfo::kPerLevel ? value[memory.caches[level].shape.name] : value) =
          row.at(metric, level);
    }
  }
  if (const std::optional<StallShare> share = stall_share(row, memory)) {
    object["stall_share"] = share->share;
    object["stall_share_margin"] = share->margin;
  }
  if (memory.instruction_cache && row.width("instruction_misses") > 0)
    object["misses"][memory.instruction_cache->shape.name] = row.at("instruction_misses");
  return object;
}

Json curve_json(const std::vector<CurvePoint>& curve) {
  return list(curve, [](const CurvePoint& point) {
    return Json{{"lines", point.lines}, {"misses", point.misses}};
  });
}

// Estimated counts use keys of their own, so that a reader cannot mistake them for exact ones.
Json estimate_json(const EstimateReport& estimate) {
  return {{"reads", estimate.reads},
          {"writes", estimate.writes},
          {"touches", estimate.touches},
          {"line_size", estimate.cache_line_bytes},
          {"estimate",
           {{"rate", estimate.rate},
            {"sampled_touches", estimate.sampled_touches},
            {"sampled_lines", estimate.sampled_lines},
            {"footprint_lines", estimate.footprint_lines}}},
          {"miss_curve", list(estimate.miss_curve, [](const EstimateReport::Point& point) {
             return Json{{"lines", point.lines},
                         {"misses", point.misses},
                         {"standard_error", point.standard_error}};
           })}};
}

Json memory_json(const Report& report, const JsonStyle& style) {
  const auto& memory = report.get<MemoryReport>();
  const std::optional<size_t> top = style.top;
  const auto add_rank = [&](Json& row, uint32_t input) {
    if (const auto found = report.ranks.find(input); found != report.ranks.end())
      row["rank"] = found->second;
  };
  Json out;
  add_totals(out, memory.totals, memory);
  out["touches"] = memory.touches;
  out["threads"] = memory.thread_count;
  out["line_size"] = memory.cache_line_bytes;
  out["read_sizes"] = sizes_json(memory.read_sizes);
  out["write_sizes"] = sizes_json(memory.write_sizes);
  out["caches"] = list(memory.caches, cache_json);
  for (const Metric metric : Metric::all()) {
    if (metric->visibility != MetricInfo::kEverywhere) continue;
    for (size_t level = 0; level < memory.counts.width(metric); ++level) {
      Json& owner = metric->shape == MetricInfo::kPerLevel ? out["caches"][level] : out;
      owner[std::string(metric->name)] = memory.counts.at(metric, level);
    }
  }
  if (memory.time) {
    out["time"] = time_json(*memory.time);
    if (memory.bursts)
      out["time"]["stall_share_margin"] =
          memory.time->has_code ? Json(time_share_margin(*memory.time)) : Json();
    for (size_t level = 0; level < memory.caches.size(); ++level)
      out["caches"][level]["prefetched"] = memory.counts.at("prefetched_misses", level);
  }
  if (memory.instruction_cache) {
    out["caches"].push_back(cache_json(*memory.instruction_cache));
    out["caches"].back()["holds"] = "instructions";
  }
  out["tlb"] = cache_json(memory.tlb);
  out["tlb"]["entries"] = memory.tlb_shape.entries;
  out["tlb"]["page_bytes"] = memory.tlb_shape.page_bytes;
  out["tlb"]["page_size_fixed"] = memory.tlb_shape.is_page_size_fixed;
  constexpr std::array kPolicies = {"never", "madvise", "always"};
  out["tlb"]["transparent_huge_pages"] = kPolicies.at(static_cast<size_t>(memory.huge_pages));
  if (memory.bursts) {
    out["bursts"] = {{"count", memory.bursts->count}, {"share", memory.bursts->share}};
    out["caches"][memory.caches.size() - 1].erase("writebacks");
  } else {
    out["working_set"] = list(memory.working_set, windows_json);
    out["reuse"] = {{"cold", memory.cold_touches},
                    {"histogram", list(memory.reuse, [](const ReuseBin& bin) {
                       return Json{{"min", bin.min}, {"max", bin.max}, {"count", bin.count}};
                     })}};
    out["miss_curve"] = curve_json(memory.miss_curve);
  }
  const auto function_json = [&](const FunctionReport& row) {
    Json json =
        with_counts({{"name", or_unknown(row.name)}, {"module", row.module}, {"file", row.file}},
                    row.cost, memory);
    if (memory.time)
      json["predicted_ns"] =
          memory.time->has_code ? Json(row.code_ns + row.cost.at("stall_ns")) : Json();
    return json;
  };
  const auto line_json = [&](const SourceLineReport& row) {
    return with_counts({{"file", or_unknown(row.file)},
                        {"line", row.line},
                        {"function", or_unknown(row.function)}},
                       row.cost, memory);
  };
  out["functions"] = list(memory.functions, function_json, top);
  out["lines"] = list(memory.lines, line_json, top);
  const auto library_json = [&](const SourceLineReport::LibraryPart& part) {
    return with_counts({{"function", or_unknown(part.function)}, {"inlined", part.is_inlined}},
                       part.cost, memory);
  };
  const auto user_line_json = [&](const SourceLineReport& row) {
    Json json = line_json(row);
    json["library"] = list(row.library, library_json, top);
    return json;
  };
  if (memory.time) out["user_lines"] = list(memory.user_lines, user_line_json, top);
  const auto instruction_json = [&](const InstructionReport& row) {
    return with_counts({{"address", fmt::format("{:#x}", row.address)}}, row.cost, memory);
  };
  if (!memory.instructions.empty()) {
    out["instruction_addresses"] = list(memory.instructions, instruction_json, top);
  }
  out["processes"] = list(memory.processes, [&](const ProcessReport& process) {
    Json row = {{"pid", process.image.pid},
                {"command", process.image.command},
                {"threads", process.threads}};
    add_rank(row, process.image.input);
    add_totals(row, process.totals, memory);
    const auto found = report.exit_statuses.find({process.image.input, process.image.pid});
    row["exit_status"] = found != report.exit_statuses.end() ? or_null(found->second) : Json();
    return row;
  });
  out["per_thread"] = list(memory.threads, [&](const ThreadReport& thread) {
    Json row = {{"pid", thread.pid}, {"tid", thread.tid}};
    if (thread.summed_threads > 0) {
      row["tid"] = nullptr;
      row["threads"] = thread.summed_threads;
    }
    add_rank(row, thread.input);
    add_totals(row, thread.totals, memory);
    if (style.has_series && !memory.bursts)
      row["working_set"] = list(thread.working_set, thread_windows_json);
    return row;
  });
  return out;
}

}  // namespace footfall
