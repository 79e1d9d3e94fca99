#include "compat/level_traffic.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {
constexpr const char* kMainMemory = "dram";
}  // namespace

size_t find_level(const MemoryConfig& config, std::string_view name) {
  const std::vector<CacheShape>& caches = config.caches;
  auto found = std::ranges::find(caches, name, &CacheShape::name);
  if (found == caches.end()) {
    found = std::ranges::find(caches, lower_case(name),
                              [](const CacheShape& cache) { return lower_case(cache.name); });
  }
  if (found != caches.end() || lower_case(name) == kMainMemory) return found - caches.begin();
  std::string names;
  for (const CacheShape& cache : caches) names += cache.name + ", ";
  throw UsageError("--level: " + excerpt(name) + " is not one of " + names + kMainMemory +
                   "; --cache sets the levels");
}

LevelTraffic traffic_at(size_t level, const RunTotals& totals, const MemoryReport& memory) {
  if (level == memory.caches.size()) {
    const CacheReport& last = memory.caches.back();
    return {.name = kMainMemory, .load_hits = last.misses(), .store_hits = last.writebacks};
  }
  const CacheReport& cache = memory.caches[level];
  const uint64_t loads = level == 0 ? totals.reads.touches : memory.caches[level - 1].read_misses;
  const uint64_t stores =
      level == 0 ? totals.writes.touches : memory.caches[level - 1].write_misses;
  return {cache.shape.name, loads - cache.read_misses, cache.read_misses,
          stores - cache.write_misses, cache.write_misses};
}

}  // namespace footfall
