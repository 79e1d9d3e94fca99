#include <algorithm>
#include <functional>

#include "profile/data_source.h"
#include "profile/report.h"

namespace footfall {

void LatencySum::add(const LatencySum& other) {
  samples += other.samples;
  latency += other.latency;
  with_latency += other.with_latency;
}

void AccessSums::add(const AccessRow& row) {
  const DataSource source(row.source);
  const LatencySum sum{row.samples, row.latency, row.with_latency};
  all.add(sum);
  levels[level_name(row.source)].add(sum);
  loads += source.is_load ? row.samples : 0;
  stores += source.is_store ? row.samples : 0;
  hitm += source.is_hitm ? row.samples : 0;
  locked += source.is_locked ? row.samples : 0;
  tlb_misses += source.is_tlb_miss ? row.samples : 0;
}

void AccessSums::add(const AccessSums& other) {
  all.add(other.all);
  for (const auto& [name, sum] : other.levels) levels[name].add(sum);
  loads += other.loads;
  stores += other.stores;
  hitm += other.hitm;
  locked += other.locked;
  tlb_misses += other.tlb_misses;
}

std::vector<std::pair<std::string, LatencySum>> AccessSums::costliest_levels() const {
  std::vector<std::pair<std::string, LatencySum>> sorted(levels.begin(), levels.end());
  std::ranges::stable_sort(sorted, std::greater<>(), [](const auto& level) {
    return std::pair(level.second.latency, level.second.samples);
  });
  return sorted;
}

void SelfWeight::add(uint64_t more_samples, uint64_t more_weight,
                     std::span<const uint64_t> more_counters) {
  samples += more_samples;
  weight += more_weight;
  counters.resize(more_counters.size());
  for (size_t i = 0; i < counters.size(); ++i) counters[i] += more_counters[i];
}

void SelfWeight::add(const SelfWeight& other) {
  add(other.samples, other.weight, other.counters);
  accesses.add(other.accesses);
}

void SelfWeight::complete_accesses() {
  if (samples > accesses.all.samples)
    accesses.add(AccessRow{.samples = samples - accesses.all.samples});
}

}  // namespace footfall
