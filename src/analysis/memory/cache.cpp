#include "analysis/memory/cache.h"

#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/isa.h"
#include "base/zeroed_array.h"

namespace footfall {

namespace {

using Kind = CacheRequest::Kind;

// Up to 16 ways. A set is searched and reordered with a few vector operations and, since hits and
// misses come in no order that a processor can predict, with no branch on which it is.
class NarrowCache final : public Cache {
 public:
  static constexpr uint32_t kMaxWays = 16;

  NarrowCache(uint64_t sets, uint32_t ways)
      : index_(sets), ways_(ways), sets_(sets), lines_(sets * ways) {}

  size_t serve(std::span<const CacheRequest> requests, CacheRequest* out) override {
    size_t written = 0;
    with_best_isa([&](auto) {
      index_.dispatch([&](auto set_of) { written = serve_all(requests, out, set_of); });
    });
    return written;
  }

 private:
  static constexpr size_t kPrefetchDistance = 8;
  static constexpr size_t kSetsThatStayCached = 2048;
  static constexpr Bytes16 kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

  struct Set {
    Bytes16 prints;  // a byte of each line's hash
    Bytes16 ages;    // 0 for the newest; stored xor kLanes, so that all zeros is an empty set
    uint32_t valid;
    uint32_t dirty;
  };

  static int8_t print_of(uint64_t line) { return static_cast<int8_t>(line * 0x9e3779b97f4a7c15 >> 56); }

  template <class SetOf>
  size_t serve_all(std::span<const CacheRequest> requests, CacheRequest* const out, SetOf set_of) {
    Set* const sets = sets_.data();
    uint64_t* const all_lines = lines_.data();
    const size_t ways = ways_;
    const Bytes16 oldest = Bytes16{} + static_cast<int8_t>(ways - 1);
    const size_t prefetched = index_.count() > kSetsThatStayCached ? requests.size() : 0;
    CacheRequest* next = out;

    for (size_t i = 0; i < requests.size(); ++i) {
      if (i + kPrefetchDistance < prefetched) {
        const size_t ahead = set_of(requests[i + kPrefetchDistance].line);
        __builtin_prefetch(&sets[ahead]);
        __builtin_prefetch(&all_lines[ahead * ways]);
        __builtin_prefetch(&all_lines[ahead * ways + ways - 1]);
      }
      const CacheRequest request = requests[i];
      Set& set = sets[set_of(request.line)];
      uint64_t* const lines = &all_lines[set_of(request.line) * ways];
      const Bytes16 print = Bytes16{} + print_of(request.line);
      Bytes16 ages = set.ages ^ kLanes;

      // The way is the first whose print matches, or failing that the oldest.
      uint32_t choices = (lane_bits(set.prints == print) & set.valid) | lane_bits(ages == oldest) << 16;
      uint32_t choice = std::countr_zero(choices);
      while (((choice < 16) & (lines[choice % 16] != request.line)) != 0) [[unlikely]] {
        choices &= choices - 1;
        choice = std::countr_zero(choices);
      }
      const uint32_t way = choice % 16;
      const uint32_t miss = choice / 16;
      if (request.kind == Kind::kWriteback) {
        set.dirty |= (1 - miss) << way;
        *next = request;
        next += miss;
        continue;
      }

      next[0] = {request.line, request.site, Kind::kLookup};
      next[1] = {lines[way], request.site, Kind::kWriteback};
      next += miss + (set.dirty >> way & miss);
      set.dirty = (set.dirty & ~(miss << way)) | static_cast<uint32_t>(request.kind) << way;
      set.valid |= 1U << way;
      lines[way] = request.line;

      const Bytes16 age = Bytes16{} + static_cast<int8_t>(reinterpret_cast<const int8_t*>(&set.ages)[way] ^ way);
      const Bytes16 chosen = ages == age;
      ages = (ages - (ages < age)) & ~chosen;
      set.ages = ages ^ kLanes;
      set.prints = (set.prints & ~chosen) | (print & chosen);
    }
    return next - out;
  }

  SetIndex index_;
  uint32_t ways_;
  ZeroedArray<Set> sets_;
  ZeroedArray<uint64_t> lines_;
};

// Any number of ways, up to fully associative: a hash map, and a circular list for each set.
class WideCache final : public Cache {
 public:
  WideCache(uint64_t sets, uint32_t ways) : ways_(ways), sets_(sets), entries_(sets * ways) {}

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
        *next++ = {request.line, request.site, Kind::kLookup};
        fill(index, request, next);
      }
      entries_[sets_[index].newest].dirty |= request.kind == Kind::kStore;
    }
    return next - out;
  }

 private:
  struct Set {
    uint32_t newest;  // the oldest is the one newer than this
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
      if (victim.dirty) *next++ = {victim.line, request.site, Kind::kWriteback};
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

std::unique_ptr<Cache> Cache::create(uint64_t sets, uint32_t ways) {
  if (ways <= NarrowCache::kMaxWays) return std::make_unique<NarrowCache>(sets, ways);
  return std::make_unique<WideCache>(sets, ways);
}

}  // namespace footfall
