#include "report/diff/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

uint64_t distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

// Returns the size of a row's change: first in stall, then in misses, then in all the rest.
std::array<uint64_t, 3> size_of(const RowChange& row) {
  const CountRow before = row.before.value_or(CountRow());
  const CountRow after = row.after.value_or(CountRow());
  std::array<uint64_t, 3> moved{};
  for (const Metric metric : Metric::all()) {
    const size_t rank = metric->name == "stall_ns" ? 0 : metric->name == "misses" ? 1 : 2;
    for (size_t i = 0; i < std::max(before.width(metric), after.width(metric)); ++i)
      moved[rank] += distance(before.at(metric, i), after.at(metric, i));
  }
  return moved;
}

// Drops the metrics that are comparable only between equal caches and pages, or equal costs.
CountRow comparable_part(const CountRow& row, const Comparison& comparison) {
  CountRow kept;
  for (const Metric metric : Metric::all()) {
    const bool needs_caches =
        metric->shape == MetricInfo::kPerLevel || metric->name == "page_faults";
    if (metric->unit == MetricInfo::kNanoseconds ? !comparison.has_time
                                                 : needs_caches && comparison.levels.empty())
      continue;
    for (size_t i = row.width(metric); i-- > 0;) kept.merge(metric, i, row.at(metric, i));
  }
  return kept;
}

bool is_predicted(std::string_view metric) {
  return metric.ends_with("stall_ns") || metric == "predicted_ns";
}

std::vector<RowChange> match(const RunMetrics::Rows& before, const RunMetrics::Rows& after,
                             const Comparison& comparison) {
  std::map<std::pair<std::string, std::string>, RowChange> by_name;
  const auto add = [&](const RunMetrics::Rows& rows, std::optional<CountRow> RowChange::*side) {
    for (const auto& [key, cost] : rows) {
      RowChange& row =
          by_name.try_emplace(key, RowChange{key.first, key.second, {}, {}}).first->second;
      row.*side = comparable_part(cost, comparison);
    }
  };
  add(before, &RowChange::before);
  add(after, &RowChange::after);
  std::vector<RowChange> rows;
  rows.reserve(by_name.size());
  for (auto& [key, row] : by_name) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater<>(), size_of);
  return rows;
}

std::string as_options(const MemoryConfig& shape) {
  std::string caches;
  for (const CacheShape& cache : shape.caches) {
    caches += fmt::format("{}{}={}:{}:{}", caches.empty() ? "" : ",", cache.name, cache.size_bytes,
                          cache.ways, cache.shared ? "shared" : "private");
  }
  return fmt::format("--cache {} --line-size {} --tlb {}:{}:{}", caches, shape.cache_line_bytes,
                     shape.tlb.entries, shape.tlb.ways, shape.tlb.page_bytes);
}

void add_totals(const RunMetrics& before, const RunMetrics& after, bool has_one_shape,
                Comparison& out) {
  for (const RunMetrics* run : {&before, &after}) {
    for (const std::string& name : run->metric_names) {
      const bool is_of_region = name.starts_with(kRegionPrefix);
      const std::string last = name.substr(is_of_region ? name.rfind(':') + 1 : 0);
      const bool is_of_lines = last == "touches" || last == "footprint_lines";
      const bool is_comparable =
          has_one_shape ||
          (is_of_lines ? before.shape.cache_line_bytes == after.shape.cache_line_bytes
                       : last.find('.') == last.npos && last != "page_faults");
      const Change change{name, before.metric(name), after.metric(name)};
      if (!is_comparable || (is_predicted(name) && !out.has_time) ||
          (run == &after && before.metrics.contains(name)) || (!change.before && !change.after))
        continue;
      if (const std::optional<std::string> difference = method_mismatch(name, before, after)) {
        if (!is_of_region) out.notes.push_back(name + " is left out: " + *difference);
        continue;
      }
      (is_of_region ? out.regions : out.totals).push_back(change);
    }
  }
}

void compare_costs(const RunMetrics& before, const RunMetrics& after,
                   const std::vector<Gate>& gates, Comparison& out) {
  out.has_time = before.shape.costs_by_level() == after.shape.costs_by_level();
  if (out.has_time) return;
  const std::string difference =
      fmt::format("{} and {} have different costs", before.name, after.name);
  const std::string remedy = "compare recordings, or make both with one --machine FILE";
  if (std::ranges::any_of(gates, is_predicted, &Gate::metric))
    throw UsageError(difference + ", so their time cannot be gated; " + remedy);
  out.notes.push_back(difference + ", so time is left out; " + remedy);
}

void add_sampled_functions(const RunMetrics::Profile& before, const RunMetrics::Profile& after,
                           Comparison& out) {
  std::map<std::string, WeightChange> by_name;
  for (const auto& [name, row] : before.functions) by_name[name].before = row;
  for (const auto& [name, row] : after.functions) by_name[name].after = row;
  for (auto& [name, row] : by_name) out.sampled_functions.push_back({name, row.before, row.after});
  std::ranges::stable_sort(out.sampled_functions, std::greater<>(), [](const WeightChange& row) {
    return std::pair(distance(row.before.self, row.after.self),
                     distance(row.before.total, row.after.total));
  });
  out.weight_unit = before.unit;
}

void add_notes(const RunMetrics& before, const RunMetrics& after, Comparison& out) {
  for (const RunMetrics* run : {&before, &after}) {
    if (const std::optional<std::string> shortfall = why_incomplete(*run))
      out.notes.push_back(*shortfall);
    out.losses.insert(out.losses.end(), run->losses.begin(), run->losses.end());
    if (run->images > 1)
      out.notes.push_back(
          fmt::format("the figures of {} are sums over {} process images, so memory that those "
                      "share counts once in each",
                      run->name, with_commas(run->images)));
    if (!out.gates.empty() && run->is_run && run->images != 1 &&
        (!run->failures || run->has_unseen_exits))
      out.notes.push_back(
          run->name +
          " does not say how all of its program's children ended, so a gate may not see a "
          "failure that a script hides; use `footfall run`, or put `set -e -o pipefail` in the "
          "script");
    if (!run->has_all_rows)
      out.notes.push_back(
          run->name +
          " was written with --top, so a row that it lacks may only have been left out");
  }
  if (const std::optional<std::string> difference = failure_mismatch(before, after))
    out.notes.push_back(*difference);
  if (const std::optional<std::string> difference = engine_mismatch(before, after))
    out.notes.push_back(*difference);
  if (before.selection != after.selection)
    out.notes.emplace_back("the two inputs count different parts of their runs");
  if (!before.has_memory || !after.has_memory)
    out.notes.emplace_back(
        "the counts of a native run vary from one run to the next; `footfall run` gives repeatable "
        "ones");
  if (before.has_threads || after.has_threads) {
    out.notes.emplace_back(
        "the program has several threads, so its counts vary from run to run with the order in "
        "which they take turns");
  }
}

}  // namespace

std::optional<double> Change::percent() const {
  if (!before || !after || (*before == 0 && *after > 0)) return std::nullopt;
  if (*before == *after) return 0;
  return (*after > *before ? 100.0 : -100.0) * static_cast<double>(distance(*before, *after)) /
         static_cast<double>(*before);
}

std::string describe_change(const Change& change) {
  const std::optional<double> percent = change.percent();
  if (!percent) return !change.before ? "new" : !change.after ? "gone" : "from 0";
  if (*percent == 0) return "0%";
  if (*percent >= 1000) return fmt::format("x{:.0f}", *percent / 100 + 1);
  if (*percent <= -99.95 && change.after != 0U) return "-99.9%";
  // A small change keeps its first digit, so that it does not read as no change.
  const int decimals = std::max(1, static_cast<int>(std::ceil(-std::log10(std::abs(*percent)))));
  return fmt::format("{:+.{}f}%", *percent, decimals);
}

// Sample counts are modelled as Poisson, and each side has its own mean weight per sample.
bool WeightChange::may_be_chance() const {
  const auto variance = [](const RunMetrics::Sampled& side) {
    return std::pow(side.self, 2) / static_cast<double>(std::max<uint64_t>(side.samples, 1));
  };
  return std::pow(distance(before.self, after.self), 2) <= 4 * (variance(before) + variance(after));
}

bool RowChange::is_unchanged() const { return size_of(*this) == std::array<uint64_t, 3>{}; }

Comparison compare(const RunMetrics& before, const RunMetrics& after,
                   const std::vector<Gate>& gates) {
  Comparison out;
  out.old_name = before.name;
  out.new_name = after.name;
  const bool have_memory = before.has_memory && after.has_memory;
  const bool has_one_shape = !have_memory || as_options(before.shape) == as_options(after.shape);
  if (have_memory && has_one_shape) {
    for (const CacheShape& cache : before.shape.caches) out.levels.push_back(cache.name);
  } else if (have_memory) {
    const std::string difference =
        fmt::format("{} and {} were simulated with different caches", before.name, after.name);
    const std::string remedy = fmt::format("compare recordings, or make {} again with {}",
                                           after.name, as_options(before.shape));
    if (!gates.empty()) throw UsageError(difference + ", so they cannot be gated; " + remedy);
    out.notes.push_back(difference + ", so misses are left out; " + remedy);
  }
  if (before.has_time && after.has_time && has_one_shape) compare_costs(before, after, gates, out);
  add_totals(before, after, has_one_shape, out);
  if (have_memory) out.functions = match(before.functions, after.functions, out);
  if (before.objects && after.objects) out.objects = match(*before.objects, *after.objects, out);
  // Profiles in nanoseconds are comparable even if their timer events have different names.
  if (before.profile && after.profile && before.profile->unit == after.profile->unit &&
      (before.profile->event == after.profile->event || before.profile->unit == "ns")) {
    add_sampled_functions(*before.profile, *after.profile, out);
  }
  for (const Gate& gate : gates) out.gates.push_back(judge(gate, before, after));
  add_notes(before, after, out);
  return out;
}

}  // namespace footfall
