#include "memory/cache/cache.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/zeroed_array.h"
#include "memory/cache/ordered_cache.h"

namespace footfall {

namespace {

using Kind = CacheRequest::Kind;

// A cache of any associativity, built from a hash map and a circular LRU list for each set.
class LinkedCache final : public Cache {
 public:
  LinkedCache(uint64_t sets, uint32_t ways) : ways_(ways), sets_(sets), entries_(sets * ways) {}

  size_t serve(std::span<const CacheRequest> requests, CacheRequest* const out) override {
    CacheRequest* next = out;
    for (const CacheRequest& request : requests) {
      const auto found = places_.find(request.line);
      const bool hit = found != places_.end();
      if (request.kind == Kind::kWriteback) {
        if (hit) entries_[found->second].dirty = true;
        if (!hit) *next++ = request;
        continue;
      }
      const size_t index = request.line % sets_.size();
      if (hit) {
        make_newest(sets_[index], found->second);
      } else {
        *next++ = {request.line, request.origin, Kind::kLookup};
        fill(index, request, next);
      }
      entries_[sets_[index].newest].dirty |= request.kind == Kind::kStore;
    }
    return next - out;
  }

 private:
  struct Set {
    uint32_t newest;  // the list is circular, so this entry's `newer` is the oldest
    uint32_t used;
  };
  struct Entry {
    uint64_t line;
    uint32_t newer;
    uint32_t older;
    bool dirty;
  };

  void link_as_newest(Set& set, uint32_t place) {
    const uint32_t oldest = entries_[set.newest].newer;
    entries_[place].older = set.newest;
    entries_[place].newer = oldest;
    entries_[set.newest].newer = entries_[oldest].older = place;
    set.newest = place;
  }

  void make_newest(Set& set, uint32_t place) {
    if (place == set.newest) return;
    const Entry entry = entries_[place];
    entries_[entry.older].newer = entry.newer;
    entries_[entry.newer].older = entry.older;
    link_as_newest(set, place);
  }

  void fill(size_t index, const CacheRequest& request, CacheRequest*& next) {
    Set& set = sets_[index];
    if (set.used == ways_) {
      set.newest = entries_[set.newest].newer;
      const Entry& victim = entries_[set.newest];
      if (victim.dirty) *next++ = {victim.line, request.origin, Kind::kWriteback};
      places_.erase(victim.line);
    } else {
      const auto place = static_cast<uint32_t>(index * ways_ + set.used);
      if (set.used++ == 0) entries_[place].newer = set.newest = place;
      link_as_newest(set, place);
    }
    entries_[set.newest].line = request.line;
    entries_[set.newest].dirty = false;
    places_.emplace(request.line, set.newest);
  }

  uint32_t ways_;
  ZeroedArray<Set> sets_;
  ZeroedArray<Entry> entries_;
  boost::unordered_flat_map<uint64_t, uint32_t> places_;
};

}  // namespace

std::unique_ptr<Cache> Cache::create(uint64_t sets, uint32_t ways, uint64_t cache_line_bytes) {
  if (ways <= OrderedCache::kMaxWays && cache_line_bytes > 1) {
    return std::make_unique<OrderedCache>(sets, ways);
  }
  return std::make_unique<LinkedCache>(sets, ways);
}

}  // namespace footfall
