#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"

namespace footfall {

// A cache of any associativity, built from a hash map and a circular LRU list for each set.
class LinkedCache final : public Cache, public FirstCache {
 public:
  explicit LinkedCache(const CacheGeometry& geometry)
      : ways_(geometry.ways),
        level_(geometry.level),
        tells_clean_evictions_(geometry.tells_clean_evictions),
        sets_(geometry.sets),
        entries_(geometry.sets * geometry.ways) {}

  CacheEvent* serve(std::span<const CacheEvent> above, CacheEvent* out) override;
  CacheEvent* serve(const CacheRequests& requests, uint32_t* places, CacheEvent* out) override;
  bool invalidate(uint64_t line) override;
  void forget(uint64_t first, uint64_t last) override;

 private:
  enum class State : uint8_t { kFree, kInvalid, kClean, kDirty };

  struct Set {
    uint32_t newest;  // The list is circular, so this entry's `newer` is the oldest.
    uint32_t used;
  };
  struct Entry {
    uint64_t line;
    uint32_t newer;
    uint32_t older;
    State state;
  };

  void link_as_newest(Set& set, uint32_t place);
  void make_newest(uint32_t place);
  uint32_t look_up(uint64_t line, uint32_t origin, CacheEvent*& out);
  void free(uint32_t place);

  uint32_t ways_;
  uint16_t level_;
  bool tells_clean_evictions_;
  ZeroedArray<Set> sets_;
  ZeroedArray<Entry> entries_;
  boost::unordered_flat_map<uint64_t, uint32_t> places_;
};

}  // namespace footfall
