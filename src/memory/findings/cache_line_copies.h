// What is known of each line that one first-level cache has fetched.
#pragma once

#include <memory>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/touches.h"

namespace footfall {

// All zero for a line that is new, or has been forgotten.
struct CacheLineCopy {
  uint64_t used_parts;
  uint32_t fetcher;  // the row of the site that missed, or 0 if that was not counted
  uint32_t owner;    // plus 1: an object whose footprint is known to have the line
};

class CacheLineCopies {
 public:
  // With room for every line of the process: right for one cache, wasteful for each of many.
  static std::unique_ptr<CacheLineCopies> dense();
  // It forgets lines that are sure to have left.
  static std::unique_ptr<CacheLineCopies> sparse(uint64_t sets, uint32_t ways);
  virtual ~CacheLineCopies() = default;

  // Writes where each of the run's lines is kept, at the position of its first touch. `misses` are
  // the positions of the run's.
  virtual void find(const TouchRun& run, const RunLinks& links, const uint32_t* numbers,
                    std::span<const uint16_t> misses, CacheLineCopy** by_first) = 0;
};

}  // namespace footfall
