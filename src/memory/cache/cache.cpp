#include "memory/cache/cache.h"

#include "memory/cache/linked_cache.h"
#include "memory/cache/ordered_cache.h"
#include "memory/cache/stamped_cache.h"
#include "memory/cache/tags.h"

namespace footfall {

namespace {

template <class Fast, class Any>
std::unique_ptr<Any> fastest_for(const CacheGeometry& geometry) {
  if (geometry.ways <= kMaxSearchedWays && geometry.line_bytes >= kLeastTaggedLineBytes)
    return std::make_unique<Fast>(geometry);
  return std::make_unique<LinkedCache>(geometry);
}

}  // namespace

std::unique_ptr<Cache> Cache::create(const CacheGeometry& geometry) {
  return fastest_for<OrderedCache, Cache>(geometry);
}

std::unique_ptr<FirstCache> FirstCache::create(const CacheGeometry& geometry) {
  return fastest_for<StampedCache, FirstCache>(geometry);
}

}  // namespace footfall
