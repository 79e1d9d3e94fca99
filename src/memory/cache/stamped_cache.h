#pragma once

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/set_index.h"

namespace footfall {

// A cache whose entries stay in place, each with the time of its last use. A request sets that time
// at once, which is right because no line is evicted in an epoch that uses it.
class StampedCache final : public FirstCache {
 public:
  explicit StampedCache(const CacheGeometry& geometry);

  CacheEvent* serve(std::span<const CacheRequest> requests, uint32_t* places,
                    CacheEvent* out) override;
  bool invalidate(uint64_t line) override;
  void forget(uint64_t first, uint64_t last) override;

 private:
  template <size_t Stride, class AnyIsa, class SetOf>
  CacheEvent* serve_all(AnyIsa isa, SetOf set_of, std::span<const CacheRequest> requests,
                        uint32_t* places, CacheEvent* out);

  SetIndex index_;
  uint32_t ways_;
  uint16_t level_;
  bool tells_clean_evictions_;
  bool has_invalidated_ = false;
  int64_t epochs_ = 0;
  ZeroedArray<uint64_t> tags_;
  ZeroedArray<int64_t> stamps_;  // a time, a dirty bit, and room for the number of the way
};

}  // namespace footfall
