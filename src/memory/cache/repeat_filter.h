// Most touches are sure to change nothing in the first cache or the TLB: those of the newest line
// of a set, unless they make it dirty. Leaving them out saves four lookups in five.
#pragma once

#include <array>

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/touches.h"

namespace footfall {

// What a RepeatFilter remembers of each set's newest line, for one cache.
struct NewestCacheLines {
  explicit NewestCacheLines(uint64_t sets) : index(sets), entries(sets) {}

  SetIndex index;
  ZeroedArray<uint64_t> entries;
};

class RepeatFilter {
 public:
  RepeatFilter(uint32_t cache_line_bytes, uint64_t page_bytes);

  // One pass serves both, since each spends most of its time waiting for its own table.
  void mark(const TouchRun& run, NewestCacheLines& cache, NewestCacheLines& tlb);

  // For the run that was marked. Each returns how many requests it wrote, with the
  // touches' positions as their origins.
  size_t cache_requests(const TouchRun& run, CacheRequest* out) const;
  size_t tlb_requests(const TouchRun& run, CacheRequest* out) const;

 private:
  unsigned page_shift_;
  bool enabled_;
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> for_cache_{};
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> for_tlb_{};
};

}  // namespace footfall
