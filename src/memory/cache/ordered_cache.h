#pragma once

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"
#include "memory/core/set_index.h"

namespace footfall {

// A cache whose sets are short arrays in most-recently-used order, searched and shifted with a few
// vector operations. It branches on hit or miss, because the branchless form is one long dependency
// chain per request and measures slower, even when hits and misses are random.
class OrderedCache final : public Cache {
 public:
  explicit OrderedCache(const CacheGeometry& geometry);

  CacheEvent* serve(std::span<const CacheEvent> above, CacheEvent* out) override;
  bool invalidate(uint64_t line) override;
  void prefetch(uint64_t line) const override;

 private:
  template <size_t Stride, bool IsPlain, class AnyIsa, class SetOf>
  CacheEvent* serve_all(AnyIsa isa, SetOf set_of, std::span<const CacheEvent> above,
                        CacheEvent* out);

  SetIndex index_;
  uint32_t ways_;
  uint16_t level_;
  bool tells_clean_evictions_;
  bool has_invalidated_ = false;
  ZeroedArray<uint64_t> tags_;
};

}  // namespace footfall
