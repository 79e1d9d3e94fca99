#pragma once

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"

namespace footfall {

// A cache whose sets are short arrays in most-recently-used order, searched and shifted with a few
// vector operations. It branches on hit or miss, because the branchless form is one long dependency
// chain per request and measures slower, even when hits and misses are random.
class OrderedCache final : public Cache {
 public:
  static constexpr uint32_t kMaxWays = 24;

  // No requested cache line number may be UINT64_MAX, which stands for an empty way.
  OrderedCache(uint64_t sets, uint32_t ways);

  size_t serve(std::span<const CacheRequest> requests, CacheRequest* out) override;

 private:
  template <size_t Stride>
  size_t serve_with(std::span<const CacheRequest> requests, CacheRequest* out);

  SetIndex index_;
  uint32_t ways_;
  uint32_t stride_;              // ways rounded up to whole vectors; the padding is ignored
  ZeroedArray<uint64_t> lines_;  // cache line numbers, inverted so that 0 means empty
  ZeroedArray<uint32_t> dirty_;  // for each set, a bit for each way
};

}  // namespace footfall
