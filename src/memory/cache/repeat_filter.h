// A touch of a set's most recently used entry changes nothing in the first-level cache or the TLB,
// unless it makes the entry dirty. Filtering out such touches saves four lookups in five.
#pragma once

#include <array>

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/touches.h"

namespace footfall {

// The most recently used entry of each set of one cache, as a RepeatFilter tracks it.
struct NewestCacheLines {
  explicit NewestCacheLines(uint64_t sets) : index(sets), entries(sets) {}

  SetIndex index;
  ZeroedArray<uint64_t> entries;
};

class RepeatFilter {
 public:
  RepeatFilter(uint32_t cache_line_bytes, uint64_t page_bytes);

  // Flags the touches that need a lookup. One pass does both tables, to overlap their latencies.
  void mark(const TouchRun& run, NewestCacheLines& cache, NewestCacheLines& tlb);

  // These write a request for each touch that mark() flagged in `run`, with the touch's position as
  // its origin, and return the number written.
  size_t cache_requests(const TouchRun& run, CacheRequest* out) const;
  size_t tlb_requests(const TouchRun& run, CacheRequest* out) const;

 private:
  unsigned page_shift_;
  bool enabled_;
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> for_cache_{};
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> for_tlb_{};
};

}  // namespace footfall
