#include "memory/time/stall_rows.h"

#include <cmath>
#include <utility>

namespace footfall {

namespace {

// What is assumed of a site weighs as much as this many sampled misses.
constexpr double kMissesOfAssumption = 3;

struct SampleSums {
  double misses = 0;  // of the whole execution, like the next
  double estimates = 0;
  double sampled_estimates = 0;
  double sampled_stalls = 0;

  void add(const StallRow& row, size_t kind) {
    for (const auto& by_kind : row.misses) misses += static_cast<double>(by_kind[kind]);
    estimates += row.all.estimates[kind];
    sampled_estimates += row.sampled_estimates[kind];
    sampled_stalls += row.sampled_stalls[kind];
  }

  double factor(double assumed) const {
    if (estimates <= 0) return assumed;
    const double weight = kMissesOfAssumption * estimates / misses;
    return std::max(sampled_stalls + assumed * weight, 0.0) / (sampled_estimates + weight);
  }
};

// The model blames some stalls on the wrong miss, and a few samples can then give any factor. So
// what is inferred for a site's other misses is bounded by what they could cost.
double highest_factor(const StallRow& row, size_t kind) {
  constexpr double kMostForLoneCost = 2;
  if (row.all.estimates[kind] <= 0) return 1;
  return (std::max(row.counted_stalls[kind], 0.0) + kMostForLoneCost * row.lone_ns[kind]) /
         row.all.estimates[kind];
}

uint64_t whole_ns(double ns) { return std::llround(ns); }

CountRow counts_of(const StallRow& row, const std::array<double, 2>& factors, size_t levels) {
  const uint64_t streams = whole_ns(row.all.estimates[1] * factors[1]);
  const uint64_t others = whole_ns(row.all.estimates[0] * factors[0]);
  const uint64_t cold =
      whole_ns(row.cold_estimates[0] * factors[0] + row.cold_estimates[1] * factors[1]);
  CountRow counts(levels);
  counts.merge("stall_ns", 0, streams + others + whole_ns(row.all.fault_ns));
  counts.merge("stream_stall_ns", 0, streams);
  counts.merge("walk_stall_ns", 0, std::min(whole_ns(row.walk_estimate * factors[0]), others));
  counts.merge("fault_stall_ns", 0, whole_ns(row.all.fault_ns));
  counts.merge("cold_stall_ns", 0, std::min(cold, streams + others));
  counts.merge("refault_stall_ns", 0, whole_ns(row.refault_ns));
  counts.merge("refaults", 0, row.refaults);
  counts.merge("walks", 0, row.walks);
  const double prefetched_share = static_cast<double>(row.sampled_prefetches) /
                                  static_cast<double>(std::max<uint64_t>(row.sampled_misses, 1));
  std::array<uint64_t, 2> misses{};
  for (size_t level = levels; level-- > 0;) {
    for (const size_t kind : {0, 1}) misses[kind] += row.misses[level + 1][kind];
    counts.merge("prefetched_misses", level,
                 misses[1] + std::llround(prefetched_share * static_cast<double>(misses[0])));
  }
  return counts;
}

}  // namespace

// Streams hold each other up, so the stall of all is shared among them.
// The sites of one instruction on the fields of one object make a single walk.
void StallRows::add(SiteId site, const Catalog& catalog) {
  const auto number = static_cast<uint32_t>(rows_.size());
  const SiteId whole = catalog.without_fields(site);
  rows_.push_back(
      {site, 0, whole == site ? number : walkers_.try_emplace(whole, number).first->second});
  numbers_[site] = number + 1;
}

void StallRows::learn(std::span<const SampledMiss> misses, bool are_counted) {
  double stream_stalls = 0;
  double stream_estimates = 0;
  for (const SampledMiss& miss : misses) {
    if (!miss.is_stream) continue;
    stream_stalls += miss.stall_ns;
    stream_estimates += miss.is_measured ? miss.estimate_ns : 0;
  }
  for (const SampledMiss& miss : misses) {
    StallRow& row = rows_[miss.row];
    const auto add_stall = [&](size_t kind, double ns) {
      row.sampled_stalls[kind] += ns;
      row.counted_stalls[kind] += are_counted ? ns : 0;
    };
    if (!miss.is_stream) add_stall(0, miss.stall_ns);
    if (!miss.is_measured || miss.estimate_ns <= 0) continue;
    row.sampled_estimates[miss.is_stream ? 1 : 0] += miss.estimate_ns;
    if (miss.is_stream) add_stall(1, stream_stalls * miss.estimate_ns / stream_estimates);
    row.sampled_misses += miss.is_stream ? 0 : 1;
    row.sampled_prefetches += miss.is_prefetched ? 1 : 0;
  }
}

void StallRows::end_burst(ThreadId thread) {
  groups_.resize(rows_.size());
  if (bursts_ == 0) first_group_ = uint64_t{thread} * 0x9e3779b97f4a7c15 >> 61;
  const size_t group = (first_group_ + bursts_++) % kBurstGroups.size();
  for (size_t i = 0; i < rows_.size(); ++i)
    groups_[i].sums[group].add_change(std::exchange(groups_[i].dealt, rows_[i].all), rows_[i].all);
}

// A site with few samples is taken to be like its function. Bursts leave most functions with few,
// so those are then taken to be like the whole program.
std::vector<SiteStall> StallRows::finish(const Catalog& catalog, size_t levels) const {
  std::unordered_map<FunctionId, std::array<SampleSums, 2>> functions;
  std::array<SampleSums, 2> program;
  for (const StallRow& row : rows_.span()) {
    auto& sums = functions[catalog.site(row.site).place.function];
    for (const size_t kind : {0, 1}) {
      sums[kind].add(row, kind);
      if (bursts_ > 1) program[kind].add(row, kind);
    }
  }
  std::vector<SiteStall> stalls;
  stalls.reserve(rows_.size());
  for (const uint32_t number : numbers_.span()) {
    if (number == 0) continue;
    const StallRow& row = rows_[number - 1];
    const auto& function = functions[catalog.site(row.site).place.function];
    std::array<double, 2> factors{};
    for (const size_t kind : {0, 1}) {
      SampleSums own;
      own.add(row, kind);
      factors[kind] = std::min(own.factor(function[kind].factor(program[kind].factor(1))),
                               highest_factor(row, kind));
    }
    stalls.push_back({row.site, counts_of(row, factors, levels), factors});
    for (size_t group = 0; bursts_ > 0 && group < kBurstGroups.size(); ++group)
      stalls.back().counts.merge(kBurstGroups[group], 0,
                                 groups_[number - 1].sums[group].ns(factors));
  }
  return stalls;
}

}  // namespace footfall
