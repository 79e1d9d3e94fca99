#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/machine_costs.h"
#include "model/data_types.h"

namespace footfall {

struct CacheShape {
  std::string name;
  uint64_t size_bytes = 0;
  uint32_t ways = 0;
  bool shared = false;  // by the threads of a process; otherwise each has its own
};

struct TlbShape {
  uint32_t entries = 2048;
  uint32_t ways = 8;
  uint64_t page_bytes = 4096;
  bool is_page_size_fixed = false;  // Otherwise some pages may be huge.

  uint64_t sets() const { return entries / ways; }
};

// Which memory gets transparent huge pages.
enum class HugePagePolicy : uint8_t { kNever, kWhereAdvised, kAlways };

struct MemoryConfig {
  static constexpr size_t kMaxLevels = 8;

  uint32_t cache_line_bytes = 64;
  std::vector<CacheShape> caches;  // nearest first; at least one
  TlbShape tlb;
  bool explains = true;  // also compute objects, causes, time and findings
  // Also measure reuse distances below 256 lines and windows below 4,096 accesses in a long run,
  // and estimate the working sets beside the exact figures.
  bool has_small_scales = true;
  HugePagePolicy huge_pages = HugePagePolicy::kNever;
  std::optional<CacheShape> instruction_cache{};
  MachineCosts costs{};
  std::optional<LayoutChange> layout_change{};  // The accesses are replayed with it.

  uint64_t sets_of(const CacheShape& cache) const {
    return cache.size_bytes / cache_line_bytes / cache.ways;
  }

  // Returns the costs with one entry for each of the caches: that of the nearest in size.
  MachineCosts costs_by_level() const;
  // A line that is reused from further away costs as much as memory, even if the last cache has it.
  uint32_t usable_lines() const;

  // Throws UsageError unless the caches and the TLB are consistent with the cache line size.
  void check() const;
};

// Parses text such as "L1=32K:8,L2=1M:16:shared". Throws UsageError.
std::vector<CacheShape> parse_caches(std::string_view text);
// Parses text such as "32K:8". Throws UsageError.
CacheShape parse_instruction_cache(std::string_view text);
// Parses text such as "2048:8" or "32:4:2M". Throws UsageError.
TlbShape parse_tlb(std::string_view text);

}  // namespace footfall
