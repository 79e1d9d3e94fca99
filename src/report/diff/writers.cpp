#include "report/diff/writers.h"

#include "base/text.h"
#include "model/function_name.h"
#include "output/json_tree.h"
#include "profile/labels.h"

namespace footfall {

namespace {

constexpr size_t kChangedRows = 8;

std::string count_or_dash(std::optional<uint64_t> count, std::string (*format)(uint64_t)) {
  return count ? format(*count) : "-";
}

std::string more_that_changed(size_t hidden) {
  return hidden > 0 ? "  and " + with_commas(hidden) + " more that changed\n" : "";
}

std::string totals_table(const Comparison& comparison, const TextStyle& style) {
  std::vector<std::vector<std::string>> rows = {{"Totals", "Old", "New", "Change"}};
  for (const Change& total : comparison.totals) {
    if (total.name.find('.') != total.name.npos && !total.name.ends_with(".misses")) continue;
    rows.push_back({total.name, count_or_dash(total.before, with_commas),
                    count_or_dash(total.after, with_commas), describe_change(total)});
  }
  return table(rows, style);
}

std::string regions_table(const std::vector<Change>& all, const TextStyle& style) {
  constexpr size_t kMetricsOfRegion = 10;
  std::vector<std::vector<std::string>> rows = {{"By region", "Old", "New", "Change"}};
  size_t hidden = 0;
  for (const Change& metric : all) {
    if (metric.before == metric.after) continue;
    if ((rows.size() - 1) / kMetricsOfRegion >= style.top.value_or(3)) {
      ++hidden;
      continue;
    }
    rows.push_back({metric.name.substr(kRegionPrefix.size()),
                    count_or_dash(metric.before, with_commas),
                    count_or_dash(metric.after, with_commas), describe_change(metric)});
  }
  if (rows.size() == 1 && hidden == 0) return all.empty() ? "" : "\nNo region changed.\n";
  return "\n" + table(rows, style) + more_that_changed(hidden);
}

// Picks the cache level to show: the one whose misses changed most, relative to their total.
size_t level_to_show(const std::vector<RowChange>& rows, size_t levels) {
  size_t best = 0;
  double best_share = 0;
  for (size_t level = 0; level < levels; ++level) {
    double moved = 0;
    double all = 0;
    for (const RowChange& row : rows) {
      const auto misses = [&](const std::optional<CountRow>& cost) {
        return cost ? static_cast<double>(cost->misses(level)) : 0;
      };
      moved += std::abs(misses(row.after) - misses(row.before));
      all += misses(row.after) + misses(row.before);
    }
    if (moved > 2 * best_share * all) std::tie(best, best_share) = std::pair(level, moved / all);
  }
  return best;
}

std::string rows_table(const std::string& noun, const std::vector<RowChange>& all,
                       const Comparison& comparison, const TextStyle& style) {
  const size_t level = level_to_show(all, comparison.levels.size());
  std::vector<std::vector<std::string>> rows = {{"By " + noun, "Accesses", "Change"}};
  if (!comparison.levels.empty())
    rows[0].insert(rows[0].end(), {"Old " + comparison.levels[level] + " misses", "New", "Change"});
  if (comparison.has_time) {
    rows[0] = {rows[0][0], "Accesses", "Change", comparison.levels[level] + " misses",
               "Change",   "Stall",    "Change"};
  }
  size_t hidden = 0;
  for (const RowChange& row : all) {
    if (row.is_unchanged()) continue;
    if (rows.size() > style.top.value_or(kChangedRows)) {
      ++hidden;
      continue;
    }
    const auto change_of = [&](auto value) {
      return Change{"", row.before ? std::optional(value(*row.before)) : std::nullopt,
                    row.after ? std::optional(value(*row.after)) : std::nullopt};
    };
    const Change accesses = change_of([](const CountRow& cost) { return cost.accesses(); });
    rows.push_back({(row.kind.empty() ? "" : row.kind + " ") + brief_name(row.name),
                    count_or_dash(accesses.after, short_count), describe_change(accesses)});
    if (comparison.levels.empty()) continue;
    const Change misses = change_of([&](const CountRow& cost) { return cost.misses(level); });
    if (!comparison.has_time) rows.back().push_back(count_or_dash(misses.before, short_count));
    rows.back().insert(rows.back().end(),
                       {count_or_dash(misses.after, short_count), describe_change(misses)});
    if (!comparison.has_time) continue;
    const Change stall = change_of([](const CountRow& cost) { return cost.at("stall_ns"); });
    rows.back().insert(rows.back().end(),
                       {count_or_dash(stall.after, short_time), describe_change(stall)});
  }
  if (rows.size() == 1 && hidden == 0) return all.empty() ? "" : "\nNo " + noun + " changed.\n";
  return "\n" + table(rows, style) + more_that_changed(hidden);
}

std::string sampled_table(const Comparison& comparison, const TextStyle& style) {
  std::vector<std::vector<std::string>> rows = {
      {"By function", "Old self", "New self", "Change", "In total"}};
  size_t hidden = 0;
  bool has_chance = false;
  for (const WeightChange& row : comparison.sampled_functions) {
    if (row.before.self == row.after.self) continue;
    if (rows.size() > style.top.value_or(kChangedRows)) {
      ++hidden;
      continue;
    }
    has_chance |= row.may_be_chance();
    rows.push_back(
        {brief_name(row.name), short_weight(row.before.self, comparison.weight_unit),
         short_weight(row.after.self, comparison.weight_unit),
         (row.may_be_chance() ? "~" : "") + describe_change({"", row.before.self, row.after.self}),
         describe_change({"", row.before.total, row.after.total})});
  }
  if (rows.size() == 1 && hidden == 0)
    return comparison.sampled_functions.empty() ? "" : "\nNo function changed.\n";
  return "\n" + table(rows, style) + more_that_changed(hidden) +
         (has_chance ? "  A change with ~ is within the chance of sampling.\n" : "");
}

}  // namespace

std::string render_text(const Comparison& comparison, const TextStyle& style) {
  std::string out = bold("Old: " + fit(comparison.old_name, style.width - 5) +
                             "\nNew: " + fit(comparison.new_name, style.width - 5),
                         style) +
                    "\n\n" + totals_table(comparison, style) +
                    regions_table(comparison.regions, style) +
                    rows_table("function", comparison.functions, comparison, style) +
                    rows_table("object", comparison.objects, comparison, style) +
                    sampled_table(comparison, style);
  if (!comparison.notes.empty() || !comparison.gates.empty()) out += "\n";
  for (const std::string& note : comparison.notes)
    out += wrap("Note: " + printable(note), style.width);
  for (const Verdict& gate : comparison.gates) {
    out += wrap((gate.has_passed ? "Passed: " : "FAILED: ") + printable(gate.reason), style.width);
  }
  return out;
}

std::string render_json(const Comparison& comparison, std::optional<size_t> top) {
  const auto cost_json = [&](const std::optional<CountRow>& cost) {
    if (!cost) return Json();
    Json out = {{"reads", 0}, {"writes", 0}, {"misses", Json::object()}};
    for (const Metric metric : Metric::all()) {
      for (size_t i = 0; i < cost->width(metric); ++i) {
        Json& value = out[std::string(metric->name)];
        (metric->shape == MetricInfo::kPerLevel ? value[comparison.levels[i]] : value) =
            cost->at(metric, i);
      }
    }
    return out;
  };
  const auto row_json = [&](const RowChange& row) {
    Json out = {{"name", row.name}, {"old", cost_json(row.before)}, {"new", cost_json(row.after)}};
    if (!row.kind.empty()) out["kind"] = row.kind;
    return out;
  };
  const auto change_json = [](const Change& change) {
    return Json{{"metric", change.name},
                {"old", or_null(change.before)},
                {"new", or_null(change.after)},
                {"change_percent", or_null(change.percent())}};
  };
  return pretty_print(
      {{"schema", kSchema},
       {"old", comparison.old_name},
       {"new", comparison.new_name},
       {"notes", comparison.notes},
       {"gates", list(comparison.gates,
                      [](const Verdict& gate) {
                        return Json{{"metric", gate.gate.metric},
                                    {"limit_percent", gate.gate.percent},
                                    {"passed", gate.has_passed},
                                    {"reason", gate.reason}};
                      })},
       {"totals", list(comparison.totals, change_json)},
       {"regions", list(comparison.regions, change_json)},
       {"functions", list(comparison.functions, row_json, top)},
       {"objects", list(comparison.objects, row_json, top)},
       {"sampled_functions",
        list(
            comparison.sampled_functions,
            [](const WeightChange& row) {
              const auto side_json = [](const RunMetrics::Sampled& side) {
                return Json{{"samples", side.samples}, {"self", side.self}, {"total", side.total}};
              };
              return Json{{"name", row.name},
                          {"old", side_json(row.before)},
                          {"new", side_json(row.after)},
                          {"may_be_chance", row.may_be_chance()}};
            },
            top)}});
}

}  // namespace footfall
