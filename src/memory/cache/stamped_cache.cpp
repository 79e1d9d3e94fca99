#include "memory/cache/stamped_cache.h"

#include <algorithm>

#include "memory/cache/tags.h"
#include "memory/core/epochs.h"

namespace footfall {

namespace {

constexpr unsigned kWayBits = 5;
constexpr int64_t kDirty = 1 << kWayBits;
constexpr unsigned kTimeShift = kWayBits + 1;
static_assert(kMaxSearchedWays <= 1 << kWayBits);

// Each of these returns the least stamp of a set, with the number of its way in the low bits.
// `labels` has each way's number, and the greatest value in the lanes beyond the last way.
template <size_t Stride, class AnyIsa>
int64_t oldest_stamp(AnyIsa /*isa*/, const int64_t* stamps, const int64_t* labels) {
  std::array<int64_t, 4> least{INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
#pragma GCC unroll 24
  for (size_t way = 0; way < Stride; ++way)
    least[way % 4] = std::min(least[way % 4], stamps[way] | labels[way]);
  return std::min(std::min(least[0], least[1]), std::min(least[2], least[3]));
}

#if defined(__x86_64__)
template <size_t Stride>
[[FOOTFALL_AVX512]] int64_t oldest_stamp(Isa<64> /*isa*/, const int64_t* stamps,
                                         const int64_t* labels) {
  using Eight = Vector<int64_t, 64>;
  Eight least = Eight{} + INT64_MAX;
  const auto take = [](Eight& kept, const Eight& more) { kept = more < kept ? more : kept; };
  for (size_t at = 0; at < Stride; at += 8)
    take(least, *reinterpret_cast<const Eight*>(stamps + at) |
                    *reinterpret_cast<const Eight*>(labels + at));
  take(least, __builtin_shufflevector(least, least, 4, 5, 6, 7, 0, 1, 2, 3));
  take(least, __builtin_shufflevector(least, least, 2, 3, 0, 1, 6, 7, 4, 5));
  take(least, __builtin_shufflevector(least, least, 1, 0, 3, 2, 5, 4, 7, 6));
  return least[0];
}
#endif

}  // namespace

StampedCache::StampedCache(const CacheGeometry& geometry)
    : index_(geometry.sets),
      ways_(geometry.ways),
      level_(geometry.level),
      tells_clean_evictions_(geometry.tells_clean_evictions),
      tags_(geometry.sets * stride_for(geometry.ways)),
      stamps_(tags_.size()) {}

template <size_t Stride, class AnyIsa, class SetOf>
inline CacheEvent* StampedCache::serve_all(AnyIsa isa, SetOf set_of,
                                           std::span<const CacheRequest> requests, uint32_t* places,
                                           CacheEvent* out) {
  using enum CacheEvent::Kind;
  alignas(64) std::array<int64_t, Stride> labels;
  for (uint32_t way = 0; way < Stride; ++way) labels[way] = way < ways_ ? way : INT64_MAX;
  uint64_t* const tags = tags_.data();
  int64_t* const stamps = stamps_.data();
  const int64_t start = ++epochs_ * static_cast<int64_t>(kMaxEpochTouches);
  for (size_t i = 0; i < requests.size(); ++i) {
    const CacheRequest& request = requests[i];
    const size_t set = set_of(request.line) * Stride;
    const uint64_t tag = tag_of(request.line);
    const int64_t stamp =
        (start + request.last_use) << kTimeShift | static_cast<int64_t>(request.kind) * kDirty;
    if (const uint32_t found = find_tag<Stride>(isa, &tags[set], tag); found != 0) {
      const size_t place = places[i] = set + std::countr_zero(found);
      // The TLB has a request for each line of a page, so a later one may have come first.
      stamps[place] = std::max(stamps[place], stamp) | (stamps[place] & kDirty);
      continue;
    }
    const auto origin = static_cast<uint32_t>(i);
    size_t place = set;
    if (const uint32_t invalid =
            has_invalidated_ ? find_tag<Stride>(isa, &tags[set], tag | kInvalidTag) : 0;
        invalid != 0) [[unlikely]] {
      place += std::countr_zero(invalid);
      *out++ = {request.line, origin, kCoherenceMiss, level_};
    } else {
      const int64_t oldest = oldest_stamp<Stride>(isa, &stamps[set], labels.data());
      place += oldest & (kDirty - 1);
      *out++ = {request.line, origin, kMiss, level_};
      *out = {line_with_tag(tags[place]), origin, kWriteback, level_};
      if (tells_clean_evictions_ && (oldest & kDirty) == 0 && is_valid_tag(tags[place]))
        (out++)->kind = kEviction;
      out += oldest >> kWayBits & 1;
    }
    tags[place] = tag;
    stamps[place] = stamp;
    places[i] = place;
  }
  return out;
}

CacheEvent* StampedCache::serve(std::span<const CacheRequest> requests, uint32_t* places,
                                CacheEvent* out) {
  with_stride(ways_, [&](auto stride) {
    index_.dispatch([&](auto set_of) {
      with_best_isa([&](auto isa) {
        out = serve_all<decltype(stride)::value>(isa, set_of, requests, places, out);
      });
    });
  });
  return out;
}

bool StampedCache::invalidate(uint64_t line) {
  uint64_t* const set = &tags_[index_.of(line) * stride_for(ways_)];
  uint64_t* const found = std::find(set, set + ways_, tag_of(line));
  if (found == set + ways_) return false;
  *found |= kInvalidTag;
  stamps_[found - tags_.data()] &= ~kDirty;
  has_invalidated_ = true;
  return true;
}

void StampedCache::forget(uint64_t first, uint64_t last) {
  for (uint64_t i = 0; i <= std::min(last - first, index_.count() - 1); ++i) {
    const size_t set = index_.of(first + i) * stride_for(ways_);
    for (size_t place = set; place < set + ways_; ++place) {
      if (tags_[place] == 0 || line_with_tag(tags_[place] & ~kInvalidTag) - first > last - first)
        continue;
      tags_[place] = 0;
      stamps_[place] = 0;
    }
  }
}

}  // namespace footfall
