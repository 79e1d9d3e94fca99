// The requests that reach one level of the memory hierarchy.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compat/totals.h"
#include "memory/core/report.h"

namespace footfall {

// The counts are of requests for whole cache lines.
struct LevelTraffic {
  std::string name;
  uint64_t load_hits = 0;
  uint64_t load_misses = 0;
  uint64_t store_hits = 0;
  uint64_t store_misses = 0;

  uint64_t loads() const { return load_hits + load_misses; }
  uint64_t stores() const { return store_hits + store_misses; }
};

// The index of the cache with this name, in any letter case. Main memory is "dram", and its index
// is the number of caches. Throws UsageError.
size_t find_level(const MemoryConfig& config, std::string_view name);

// The first cache gets a request for each cache line that an access touches. A later cache gets the
// previous one's misses, as loads or stores according to the access. Main memory is read for every
// miss of the last cache, is written for each of its write-backs, and never misses.
LevelTraffic traffic_at(size_t level, const RunTotals& totals, const MemoryReport& memory);

}  // namespace footfall
