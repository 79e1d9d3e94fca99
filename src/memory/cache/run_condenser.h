// A run that brings no more lines to any set than the set has ways cannot evict a line that it has
// touched. Then only each line's first touch can miss, and only its last decides the order that is
// left. Those two stand for all the others, which in most programs are nine touches in ten.
#pragma once

#include <array>

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/config.h"
#include "memory/core/touches.h"

namespace footfall {

class RunCondenser {
 public:
  explicit RunCondenser(const MemoryConfig& config);

  // Returns a run with the same effect on the first-level cache and the TLB: `run` itself, or a
  // shorter run that starts with the first touches and is valid until the next call.
  TouchRun condense(const TouchRun& run, const RunLinks& links);

 private:
  // Checks whether a run's cache lines overflow any set of one cache.
  class SetLoads {
   public:
    SetLoads(uint64_t sets, uint32_t ways, unsigned shift)
        : index_(sets), ways_(ways), shift_(shift), loads_(sets) {}

    // The check is conservative: it can count a page twice, and so wrongly return false.
    bool fit(std::span<const uint64_t> lines);

   private:
    struct Load {
      uint64_t latest;
      uint64_t count;
    };

    SetIndex index_;
    uint32_t ways_;
    unsigned shift_;           // converts a cache line number to this cache's unit
    ZeroedArray<Load> loads_;  // all 0 between runs
  };

  SetLoads cache_;
  SetLoads tlb_;
  std::array<uint64_t, kMaxRunTouches> lines_{};
  std::array<SiteId, kMaxRunTouches> sites_{};
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> lasts_{};  // all 0 between runs
};

}  // namespace footfall
