// The state of each cache line that one first-level cache has fetched.
#pragma once

#include <memory>

#include "base/zeroed_array.h"
#include "memory/core/touches.h"

namespace footfall {

// Every field is zero for a cache line that is new or has been forgotten.
struct CacheLineCopy {
  uint64_t used_parts;
  uint32_t fetcher;  // the row of the site that missed, or 0 if that was not counted
  uint32_t owner;    // 1 + an object whose footprint is known to include the cache line
};

class CacheLineCopies {
 public:
  // Stores every cache line of the process, which is wasteful if there are many caches.
  static std::unique_ptr<CacheLineCopies> dense();
  // Drops the cache lines that have certainly been evicted.
  static std::unique_ptr<CacheLineCopies> sparse(uint64_t sets, uint32_t ways);
  virtual ~CacheLineCopies() = default;

  // For each distinct cache line of the run, stores a pointer to its state in `by_first`, at the
  // position of its first touch. `misses` holds the positions of the run's first-level misses.
  virtual void find(const TouchRun& run, const RunLinks& links, const uint32_t* numbers,
                    std::span<const uint16_t> misses, CacheLineCopy** by_first) = 0;
};

}  // namespace footfall
