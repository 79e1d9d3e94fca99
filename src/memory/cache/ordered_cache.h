#pragma once

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"

namespace footfall {

// A cache whose sets are short arrays, newest line first, each searched and shifted with a few
// vector operations. It branches on hit or miss: without the branch each request is one long chain
// of dependent instructions, which measures slower even where hits and misses come at random.
class OrderedCache final : public Cache {
 public:
  static constexpr uint32_t kMaxWays = 24;

  // No line may be all ones.
  OrderedCache(uint64_t sets, uint32_t ways);

  size_t serve(std::span<const CacheRequest> requests, CacheRequest* out) override;

 private:
  template <size_t Stride>
  size_t serve_with(std::span<const CacheRequest> requests, CacheRequest* out);

  SetIndex index_;
  uint32_t ways_;
  uint32_t stride_;              // the ways, rounded up to whole vectors; the extra are ignored
  ZeroedArray<uint64_t> lines_;  // inverted, so that 0 is none
  ZeroedArray<uint32_t> dirty_;  // for each set, a bit for each of its lines
};

}  // namespace footfall
