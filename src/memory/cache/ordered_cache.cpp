#include "memory/cache/ordered_cache.h"

#include <algorithm>

#include "memory/cache/tags.h"

namespace footfall {

namespace {

constexpr size_t kTagsThatStayCached = 32 << 10;

// Each push() inserts `key` at the front, shifting entries into the positions set in `moved`.

template <size_t Stride>
void push(Isa<16> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  for (size_t i = 0; i < Stride && (moved >> i & 1) != 0; ++i) std::swap(key, set[i]);
}

#if defined(__x86_64__)
template <size_t Stride>
[[FOOTFALL_AVX2]] void push(Isa<32> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  using Four = Vector<int64_t, 32>;
  Four before = Four{} + static_cast<int64_t>(key);
  for (size_t at = 0; at < Stride; at += 4) {
    Four& part = *reinterpret_cast<Four*>(set + at);
    const Four shifted = __builtin_shufflevector(before, part, 3, 4, 5, 6);
    before = part;
    part = (Four{1, 2, 4, 8} << at & int64_t{moved}) == 0 ? before : shifted;
  }
}

template <size_t Stride>
[[FOOTFALL_AVX512]] void push(Isa<64> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  __m512i before = _mm512_set1_epi64(static_cast<int64_t>(key));
  for (size_t at = 0; at < Stride; at += 8) {
    const __m512i part = _mm512_load_si512(set + at);
    _mm512_store_si512(set + at, _mm512_mask_alignr_epi64(part, moved >> at, part, before, 7));
    before = part;
  }
}
#endif

}  // namespace

OrderedCache::OrderedCache(const CacheGeometry& geometry)
    : index_(geometry.sets),
      ways_(geometry.ways),
      level_(geometry.level),
      tells_clean_evictions_(geometry.tells_clean_evictions),
      tags_(geometry.sets * stride_for(geometry.ways)) {}

// A plain cache has no invalid lines, and tells of no clean evictions.
template <size_t Stride, bool IsPlain, class AnyIsa, class SetOf>
inline CacheEvent* OrderedCache::serve_all(AnyIsa isa, SetOf set_of,
                                           std::span<const CacheEvent> above, CacheEvent* out) {
  using enum CacheEvent::Kind;
  const size_t last_way = ways_ - 1;
  const uint32_t all_ways = (1U << ways_) - 1;
  uint64_t* const tags = tags_.data();
  for (const CacheEvent& event : tags_.size() > kTagsThatStayCached ? above : above.first(0)) {
    const size_t number = set_of(event.line);
    for (size_t at = 0; at < Stride; at += 8) __builtin_prefetch(&tags[number * Stride + at], 0, 2);
  }
  EventWriter events(out, level_);
  for (const CacheEvent& event : above) {
    const uint64_t line = event.line;
    uint64_t* const set = &tags[set_of(line) * Stride];
    const uint64_t tag = tag_of(line);
    const uint32_t found = find_tag<Stride>(isa, set, tag) & all_ways;
    if (!event.is_miss()) {
      if (event.kind != kWriteback) continue;
      if (found != 0) set[std::countr_zero(found)] = tag | kDirtyTag;
      events.add(line, event.origin, kWriteback, found == 0 ? 1 : 0);
    } else if (found != 0) {
      push<Stride>(isa, set, set[std::countr_zero(found)], found ^ (found - 1));
    } else if (const uint32_t invalid =
                   IsPlain ? 0 : find_tag<Stride>(isa, set, tag | kInvalidTag) & all_ways;
               invalid != 0) {
      push<Stride>(isa, set, tag, invalid ^ (invalid - 1));
      events.add(line, event.origin, kCoherenceMiss);
    } else {
      const uint64_t victim = set[last_way];
      push<Stride>(isa, set, tag, UINT32_MAX);
      events.add(line, event.origin, kMiss);
      events.add(line_with_tag(victim), event.origin, kWriteback, victim / kDirtyTag % 2);
      if (!IsPlain && tells_clean_evictions_ && victim < kDirtyTag && is_valid_tag(victim))
        events.add(line_with_tag(victim), event.origin, kEviction);
    }
  }
  return events.end();
}

CacheEvent* OrderedCache::serve(std::span<const CacheEvent> above, CacheEvent* out) {
  with_stride(ways_, [&](auto stride) {
    constexpr size_t kStride = decltype(stride)::value;
    index_.dispatch([&](auto set_of) {
      if (has_invalidated_ || tells_clean_evictions_) {
        with_best_isa([&](auto isa) { out = serve_all<kStride, false>(isa, set_of, above, out); });
      } else {
        with_best_isa([&](auto isa) { out = serve_all<kStride, true>(isa, set_of, above, out); });
      }
    });
  });
  return out;
}

void OrderedCache::prefetch(uint64_t line) const {
  for (size_t way = 0; way < ways_; way += 8)
    __builtin_prefetch(&tags_[index_.of(line) * stride_for(ways_) + way], 1);
}

bool OrderedCache::invalidate(uint64_t line) {
  const bool was_there = invalidate_in(&tags_[index_.of(line) * stride_for(ways_)], ways_, line);
  has_invalidated_ |= was_there;
  return was_there;
}

}  // namespace footfall
