#include <fmt/core.h>

#include "render/json_tree.h"
#include "render/json_writer.h"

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

// It has none of the keys that would say that a count is exact, but for those that are.
Json estimate_json(const EstimateReport& estimate) {
  return {{"reads", estimate.reads},
          {"writes", estimate.writes},
          {"touches", estimate.touches},
          {"line_size", estimate.line_bytes},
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

Json ranks_json(const RankReport& ranks) {
  const auto spread_json = [](const RankSpread& spread) {
    return Json{{"name", spread.name},         {"total", spread.total},      {"min", spread.min},
                {"median", spread.median},     {"mean", spread.mean},        {"max", spread.max},
                {"min_rank", spread.min_rank}, {"max_rank", spread.max_rank}};
  };
  const auto row_json = [&](const RankRow& row) {
    Json counts = Json::object();
    for (const RankSpread& spread : ranks.spread) counts[spread.name] = row.count(spread.name);
    return Json{{"rank", row.rank},
                {"file", row.file},
                {"exit_status", row.exit_status ? Json(*row.exit_status) : Json()},
                {"counts", std::move(counts)}};
  };
  return {{"spread", list(ranks.spread, spread_json)},
          {"per_rank", list(ranks.rows, row_json)},
          {"notes", ranks.notes}};
}

Json memory_json(const MemoryReport& memory, const std::optional<RankReport>& ranks,
                 std::optional<size_t> top, bool with_series) {
  std::map<uint32_t, uint32_t> rank_of_input;
  for (const RankRow& row : ranks ? std::span(ranks->rows) : std::span<const RankRow>())
    rank_of_input[row.input] = row.rank;
  const auto add_rank = [&](Json& row, uint32_t input) {
    if (const auto found = rank_of_input.find(input); found != rank_of_input.end())
      row["rank"] = found->second;
  };
  Json out;
  add_totals(out, memory.totals, memory);
  out["touches"] = memory.touches;
  out["threads"] = memory.threads.size();
  out["line_size"] = memory.line_bytes;
  out["read_sizes"] = sizes_json(memory.read_sizes);
  out["write_sizes"] = sizes_json(memory.write_sizes);
  out["caches"] = list(memory.caches, cache_json);
  out["tlb"] = cache_json(memory.tlb);
  out["tlb"]["entries"] = memory.tlb_shape.entries;
  out["tlb"]["page_bytes"] = memory.tlb_shape.page_bytes;
  out["working_set"] = list(memory.working_set, windows_json);
  out["reuse"] = {{"cold", memory.cold_touches},
                  {"histogram", list(memory.reuse, [](const ReuseBin& bin) {
                     return Json{{"min", bin.min}, {"max", bin.max}, {"count", bin.count}};
                   })}};
  out["miss_curve"] = curve_json(memory.miss_curve);
  const auto function_json = [&](const FunctionReport& row) {
    return with_cost({{"name", or_unknown(row.name)}, {"module", row.module}, {"file", row.file}},
                     row.cost, memory);
  };
  const auto line_json = [&](const LineReport& row) {
    return with_cost({{"file", or_unknown(row.file)},
                      {"line", row.line},
                      {"function", or_unknown(row.function)}},
                     row.cost, memory);
  };
  out["functions"] = list(memory.functions, function_json, top);
  out["lines"] = list(memory.lines, line_json, top);
  const auto instruction_json = [&](const InstructionReport& row) {
    return with_cost({{"address", fmt::format("{:#x}", row.address)}}, row.cost, memory);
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
    return row;
  });
  out["per_thread"] = list(memory.threads, [&](const ThreadReport& thread) {
    Json row = {{"pid", thread.pid}, {"tid", thread.tid}};
    add_rank(row, thread.input);
    add_totals(row, thread.totals, memory);
    if (with_series) row["working_set"] = list(thread.working_set, thread_windows_json);
    return row;
  });
  return out;
}

bool is_table(const Json& value) {
  return value.is_array() && !value.empty() && value[0].is_object();
}

void print(const Json& value, size_t depth, std::string& out) {
  const auto compact = [](const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const bool is_object = value.is_object() && !value.empty();
  if (!is_table(value) && !(is_object && (depth < 2 || std::ranges::any_of(value, is_table)))) {
    out += compact(value);
    return;
  }
  out += is_object ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    out += item == value.begin() ? "\n" : ",\n";
    out.append(2 * depth + 2, ' ');
    if (is_object) out += compact(item.key()) + ": ";
    print(*item, depth + 1, out);
  }
  out += '\n';
  out.append(2 * depth, ' ');
  out += is_object ? '}' : ']';
}

}  // namespace

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json with_cost(Json object, const Cost& cost, const MemoryReport& memory) {
  object["reads"] = cost.reads;
  object["writes"] = cost.writes;
  Json& misses = object["misses"] = Json::object();
  for (size_t i = 0; i < cost.misses.size(); ++i)
    misses[memory.caches[i].shape.name] = cost.misses[i];
  object["tlb_misses"] = cost.tlb_misses;
  return object;
}

Json curve_json(const std::vector<CurvePoint>& curve) {
  return list(curve, [](const CurvePoint& point) {
    return Json{{"lines", point.lines}, {"misses", point.misses}};
  });
}

Json report_json(const Report& report, std::optional<size_t> top, bool with_series) {
  Json root = {{"schema", kSchema},
               {"metadata", Json::parse(to_json(report.metadata))},
               {"losses", list(report.losses, [](const Loss& loss) {
                  return Json{{"kind", loss.kind}, {"count", loss.count}, {"detail", loss.detail}};
                })}};
  add_counters(root, report, top);
  if (report.profile) root["profile"] = profile_json(*report.profile, top);
  if (report.timeline) root["timeline"] = timeline_json(*report.timeline, top);
  if (report.branches) root["branches"] = branches_json(*report.branches, top);
  for (const ExportAdvice& table : report.export_advice)
    root["xctrace_tables"].push_back(
        {{"schema", table.schema}, {"has_samples", table.has_samples}, {"command", table.command}});
  if (report.ranks) root["ranks"] = ranks_json(*report.ranks);
  if (report.estimate) root["memory"] = estimate_json(*report.estimate);
  if (!report.memory) return root;
  Json& memory = root["memory"] = memory_json(*report.memory, report.ranks, top, with_series);
  if (report.explanation) add_explanation(memory, *report.memory, *report.explanation, top);
  return root;
}

std::string printed(const Json& root) {
  std::string out;
  print(root, 0, out);
  return out + "\n";
}

std::string render_json(const Report& report, std::optional<size_t> top) {
  return printed(report_json(report, top, true));
}

}  // namespace footfall
