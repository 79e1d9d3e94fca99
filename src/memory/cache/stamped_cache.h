#pragma once

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/set_index.h"

namespace footfall {

// A cache whose entries stay in place, each with the time of its last use. A request may set that
// time at once, because no line is evicted in an epoch once that has used it.
class StampedCache final : public FirstCache {
 public:
  explicit StampedCache(const CacheGeometry& geometry);

  CacheEvent* serve(const CacheRequests& requests, uint32_t* places, CacheEvent* out) override;
  bool invalidate(uint64_t line) override;
  void forget(uint64_t first, uint64_t last) override;

 private:
  template <size_t Stride, bool IsPlain, class AnyIsa>
  CacheEvent* serve_all(AnyIsa isa, const CacheRequests& requests, uint32_t* places,
                        CacheEvent* out);
  void renumber_stamps();

  SetIndex index_;
  uint32_t ways_;
  uint16_t level_;
  bool tells_clean_evictions_;
  bool has_invalidated_ = false;
  bool mostly_misses_ = false;  // in the last epoch
  uint32_t start_ = 1;          // the time of the present epoch
  ZeroedArray<uint64_t> tags_;
  ZeroedArray<uint8_t> users_;   // the request that has last found each entry, in some epoch
  ZeroedArray<int32_t> stamps_;  // a time, and room for the number of the way
};

}  // namespace footfall
