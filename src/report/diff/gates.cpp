#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "report/diff/comparison.h"

namespace footfall {

namespace {

std::string missing_metric(const Gate& gate, const RunMetrics& run) {
  constexpr size_t kMostNames = 12;
  if (const auto found = run.metrics.find(gate.metric); found != run.metrics.end())
    return fmt::format("it is unavailable in {}: {}", run.name, found->second.method);
  // For a region's metric, suggest that region's other metrics, or else the regions that exist.
  const bool wants_region = gate.metric.starts_with(kRegionPrefix);
  const std::string region = wants_region ? gate.metric.substr(0, gate.metric.rfind(':') + 1) : "";
  const bool has_region = run.metrics.contains(region + "calls");
  std::vector<std::string_view> names;
  for (const std::string& name : run.metric_names) {
    const bool is_near = has_region ? name.starts_with(region)
                         : wants_region
                             ? name.ends_with(":calls")
                             : !name.starts_with(kRegionPrefix) &&
                                   (name.find('.') == name.npos || name.ends_with(".misses"));
    if (is_near && run.metric(name) && names.size() < kMostNames) names.push_back(name);
  }
  if (names.empty()) return run.name + " has no regions";
  return fmt::format("{} has no metric {}; among those that it has are {}", run.name,
                     excerpt(gate.metric), fmt::join(names, ", "));
}

}  // namespace

Gate parse_gate(std::string_view text) {
  const size_t equals = text.rfind('=');
  std::string_view number = trim(text.substr(equals == text.npos ? text.size() : equals + 1));
  if (number.ends_with('%')) number.remove_suffix(1);
  if (number.starts_with('+')) number.remove_prefix(1);
  Gate gate{std::string(trim(text.substr(0, equals)))};
  const auto [stop, error] =
      std::from_chars(number.data(), number.data() + number.size(), gate.percent);
  if (gate.metric.empty() || error != std::errc{} || stop != number.data() + number.size() ||
      !std::isfinite(gate.percent)) {
    throw UsageError("--fail-above: " + excerpt(text) +
                     " is not METRIC=PERCENT, such as L1.misses=5");
  }
  return gate;
}

std::optional<std::string> why_incomplete(const RunMetrics& run) {
  if (const auto loss = std::ranges::find(run.losses, Severity::kMissing, &Loss::severity);
      loss != run.losses.end()) {
    return fmt::format("{} is not a whole run: {}", run.name, loss->detail);
  }
  if (run.is_sample)
    return run.name + " is only a sample, whose counts are those of its bursts; leave out --quick";
  // perf keeps no exit status, and a process that was attached to has none.
  if (run.is_run && !run.exit_status && !run.profile)
    return "the program of " + run.name + " is not known to have ended";
  if (run.exit_status.value_or(0) != 0)
    return fmt::format("the program of {} failed, with status {}", run.name,
                       run.exit_status.value_or(0));
  if (!run.crashes.empty()) return fmt::format("in {}, {}", run.name, run.crashes[0]);
  if (run.has_memory && run.metric("reads").value_or(0) + run.metric("writes").value_or(0) == 0)
    return run.name + " has no accesses";
  if (run.profile && run.profile->functions.empty()) return run.name + " has no samples";
  return std::nullopt;
}

std::optional<std::string> method_mismatch(const std::string& metric, const RunMetrics& before,
                                           const RunMetrics& after) {
  if (!before.metric(metric) || !after.metric(metric)) return std::nullopt;
  const auto method_of = [&](const RunMetrics& run) {
    const std::string& method = run.metrics.at(metric).method;
    return method.empty() ? "simulated" : method;
  };
  if (method_of(before) == method_of(after)) return std::nullopt;
  return fmt::format("it was {} in {}, but {} in {}", method_of(before), before.name,
                     method_of(after), after.name);
}

std::optional<std::string> engine_mismatch(const RunMetrics& before, const RunMetrics& after) {
  if (!before.is_run || !after.is_run || !before.has_memory || !after.has_memory)
    return std::nullopt;
  if (before.engine != after.engine) {
    return fmt::format(
        "{} was recorded by the {} engine, and {} by the {} one; record both with the same "
        "--engine",
        before.name, before.engine, after.name, after.engine);
  }
  constexpr std::string_view kCure =
      "so libraries may have chosen other code; record both with --isa x86-64-v3";
  if (before.isa != after.isa)
    return fmt::format("{} ran with --isa {}, and {} with --isa {}, {}", before.name, before.isa,
                       after.name, after.isa, kCure);
  for (const auto& [one, other] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    for (const std::string& feature : one->cpu_features) {
      if (std::ranges::count(other->cpu_features, feature) == 0)
        return fmt::format(
            "the processor of {} has the maker or feature {}, and that of {} does not, {}",
            one->name, printable(feature), other->name, kCure);
    }
  }
  return std::nullopt;
}

std::optional<std::string> failure_mismatch(const RunMetrics& before, const RunMetrics& after) {
  for (const auto& [one, other] : {std::pair(&after, &before), std::pair(&before, &after)}) {
    if (!one->failures) continue;
    for (const auto& [kind, count] : *one->failures) {
      const std::string failure =
          fmt::format("in {}, {} of {} ended with status {}", one->name, counted(count, "process"),
                      printable(kind.first), kind.second);
      if (!other->failures) {
        return fmt::format("{}, and {} does not say how its processes ended; record it again",
                           failure, other->name);
      }
      const auto same = other->failures->find(kind);
      const uint64_t others = same != other->failures->end() ? same->second : 0;
      if (others < count)
        return fmt::format("{}; in {}, {} did", failure, other->name,
                           others == 0 ? "none" : with_commas(others));
    }
  }
  return std::nullopt;
}

Verdict judge(const Gate& gate, const RunMetrics& before, const RunMetrics& after) {
  const auto unjudged = [&](const std::string& why) {
    return Verdict{gate, false, gate.metric + " cannot be judged: " + why};
  };
  for (const RunMetrics* run : {&before, &after}) {
    if (const std::optional<std::string> shortfall = why_incomplete(*run))
      return unjudged(*shortfall);
    if (!run->metric(gate.metric)) return unjudged(missing_metric(gate, *run));
    const auto loss = std::ranges::find(run->losses, Severity::kRegions, &Loss::severity);
    if (gate.metric.starts_with(kRegionPrefix) && loss != run->losses.end())
      return unjudged(fmt::format("in {}, {}", run->name, loss->detail));
  }
  if (const std::optional<std::string> difference = method_mismatch(gate.metric, before, after))
    return unjudged(*difference);
  if (const std::optional<std::string> difference = failure_mismatch(before, after))
    return unjudged(*difference);
  if (const std::optional<std::string> difference = engine_mismatch(before, after))
    return unjudged(*difference);
  if (before.selection != after.selection)
    return unjudged("the two inputs count different parts of their runs");
  if (before.ranks != after.ranks)
    return unjudged(fmt::format("{} has {}, and {} has {}", before.name,
                                counted(before.ranks, "rank"), after.name,
                                with_commas(after.ranks)));

  const Change change{gate.metric, before.metric(gate.metric), after.metric(gate.metric)};
  const std::optional<double> percent = change.percent();
  return {gate, percent && *percent <= gate.percent,
          fmt::format("{} went from {} to {} ({}); the limit is {:+}%", gate.metric,
                      with_commas(change.before.value_or(0)), with_commas(change.after.value_or(0)),
                      describe_change(change), gate.percent)};
}

}  // namespace footfall
