#include "counters/repeats.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace footfall {

namespace {

template <class Pick>
Count mean_count(std::span<const Counts> runs, Pick pick) {
  Count mean = pick(runs[0]);
  std::vector<uint64_t> values;
  for (const Counts& run : runs) {
    const Count& count = pick(run);
    if (!count.is_available()) return count;
    if (count.status == CountStatus::kScaled || count.is_inflated) mean = count;
    values.push_back(count.value);
  }
  if (values.size() == 1) return mean;
  std::ranges::sort(values);
  const auto size = static_cast<long double>(values.size());
  long double sum = 0;
  for (const uint64_t value : values) sum += value;
  long double squares = 0;
  for (const uint64_t value : values) squares += std::pow(value - sum / size, 2);
  mean.value = static_cast<uint64_t>(std::round(sum / size));
  mean.spread = {values.front(), values[(values.size() - 1) / 2], values.back(),
                 static_cast<double>(std::sqrt(squares / (size - 1)))};
  return mean;
}

Counts zeroed(Counts counts) {
  if (counts.elapsed_ns) counts.elapsed_ns->value = 0;
  for (Count& count : counts.events) count.value = 0;
  return counts;
}

}  // namespace

Counts mean_of(std::span<const Counts> runs) {
  Counts mean;
  if (runs[0].elapsed_ns)
    mean.elapsed_ns =
        mean_count(runs, [](const Counts& run) { return run.elapsed_ns.value_or(Count{}); });
  for (size_t i = 0; i < runs[0].events.size(); ++i)
    mean.events.push_back(mean_count(runs, [i](const Counts& run) { return run.events[i]; }));
  return mean;
}

std::vector<RegionReport> mean_of(std::span<const std::vector<RegionReport>> runs) {
  struct Seen {
    uint64_t calls = 0;
    std::vector<Counts> counts;
  };
  std::map<std::string, Seen> by_name;
  for (const std::vector<RegionReport>& run : runs) {
    for (const RegionReport& region : run) {
      by_name[region.name].calls += region.calls;
      by_name[region.name].counts.push_back(region.counts);
    }
  }
  std::vector<RegionReport> means;
  for (auto& [name, seen] : by_name) {
    seen.counts.resize(runs.size(), zeroed(seen.counts[0]));
    const uint64_t calls = std::max<uint64_t>((seen.calls + runs.size() / 2) / runs.size(), 1);
    means.push_back({name, calls, mean_of(seen.counts)});
  }
  std::ranges::stable_sort(means, std::greater<>(), [](const RegionReport& region) {
    return region.counts.elapsed_ns ? region.counts.elapsed_ns->value : 0;
  });
  return means;
}

}  // namespace footfall
