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
      tags_(geometry.sets * stride_for(geometry.ways)),
      dirty_(geometry.sets) {}

template <size_t Stride, class AnyIsa, class SetOf>
inline CacheEvent* OrderedCache::serve_all(AnyIsa isa, SetOf set_of,
                                           std::span<const CacheEvent> above, CacheEvent* out) {
  using enum CacheEvent::Kind;
  const size_t last_way = ways_ - 1;
  const uint32_t all_ways = (1U << ways_) - 1;
  uint64_t* const tags = tags_.data();
  uint32_t* const dirty = dirty_.data();
  for (const CacheEvent& event : tags_.size() > kTagsThatStayCached ? above : above.first(0)) {
    const size_t number = set_of(event.line);
    for (size_t at = 0; at < Stride; at += 8) __builtin_prefetch(&tags[number * Stride + at], 0, 2);
    __builtin_prefetch(&dirty[number], 0, 2);
  }
  for (const CacheEvent& event : above) {
    const size_t number = set_of(event.line);
    uint64_t* const set = &tags[number * Stride];
    const uint64_t tag = tag_of(event.line);
    uint32_t found = find_tag<Stride>(isa, set, tag) & all_ways;
    const uint32_t was_dirty = dirty[number];
    if (!event.is_miss()) {
      if (event.kind != kWriteback) continue;
      dirty[number] = was_dirty | found;
      *out = {event.line, event.origin, kWriteback, level_};
      out += found == 0 ? 1 : 0;
      continue;
    }
    if (found == 0 && has_invalidated_) {
      found = find_tag<Stride>(isa, set, tag | kInvalidTag) & all_ways;
      if (found != 0) *out++ = {event.line, event.origin, kCoherenceMiss, level_};
    }
    if (found != 0) {
      const uint32_t moved = found ^ (found - 1);
      push<Stride>(isa, set, tag, moved);
      dirty[number] =
          (was_dirty & ~moved) | (was_dirty << 1 & moved) | ((was_dirty & found) != 0 ? 1 : 0);
      continue;
    }
    const uint64_t victim = set[last_way];
    const uint32_t is_dirty = was_dirty >> last_way & 1;
    push<Stride>(isa, set, tag, UINT32_MAX);
    dirty[number] = was_dirty << 1;
    *out++ = {event.line, event.origin, kMiss, level_};
    *out = {line_with_tag(victim), event.origin, kWriteback, level_};
    if (tells_clean_evictions_ && is_dirty == 0 && is_valid_tag(victim)) (out++)->kind = kEviction;
    out += is_dirty;
  }
  return out;
}

CacheEvent* OrderedCache::serve(std::span<const CacheEvent> above, CacheEvent* out) {
  with_stride(ways_, [&](auto stride) {
    index_.dispatch([&](auto set_of) {
      with_best_isa(
          [&](auto isa) { out = serve_all<decltype(stride)::value>(isa, set_of, above, out); });
    });
  });
  return out;
}

bool OrderedCache::invalidate(uint64_t line) {
  const size_t number = index_.of(line);
  uint64_t* const set = &tags_[number * stride_for(ways_)];
  const size_t way = std::find(set, set + ways_, tag_of(line)) - set;
  if (way == ways_) return false;
  set[way] |= kInvalidTag;
  dirty_[number] &= ~(1U << way);
  has_invalidated_ = true;
  return true;
}

}  // namespace footfall
