#pragma once

#include "analysis/memory/cache.h"
#include "analysis/memory/touches.h"
#include "base/zeroed_array.h"

namespace footfall {

// Stands in front of one cache, and makes requests of touches. It leaves out those that are sure
// to change nothing: touches of the newest line of a set, unless they make it dirty. In most
// programs that is nine in ten.
class RepeatFilter {
 public:
  // For a cache of lines. A touch's line must leave two bits spare, or nothing is left out.
  static RepeatFilter for_lines(uint64_t sets, uint32_t line_bytes);
  // For a TLB, whose lines are pages and never dirty.
  static RepeatFilter for_pages(uint64_t sets, uint32_t line_bytes, uint64_t page_bytes);

  // Returns how many it wrote. `out` needs room for one for each touch.
  size_t filter(const TouchRun& run, CacheRequest* out);

 private:
  RepeatFilter(uint64_t sets, unsigned shift, bool stores, bool enabled)
      : index_(sets), shift_(shift), stores_(stores), enabled_(enabled), newest_(sets) {}

  SetIndex index_;
  unsigned shift_;
  bool stores_;
  bool enabled_;
  ZeroedArray<uint64_t> newest_;  // (line + 1) * 2, plus 1 if it is known to be dirty
};

}  // namespace footfall
