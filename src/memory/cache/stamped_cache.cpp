#include "memory/cache/stamped_cache.h"

#include <algorithm>
#include <utility>

#include "memory/cache/tags.h"
#include "memory/core/epochs.h"

namespace footfall {

namespace {

constexpr unsigned kWayBits = 5;
constexpr uint32_t kLastStart = (INT32_MAX >> kWayBits) - kMaxEpochTouches;
static_assert(kMaxSearchedWays <= 1 << kWayBits);

using FourStamps = Vector<int32_t, 16>;

// `labels` has each way's number, and the greatest value in the lanes beyond the last way.
template <size_t Stride>
size_t oldest_way(const int32_t* stamps, const std::array<FourStamps, Stride / 4>& labels) {
  const auto* const set = reinterpret_cast<const FourStamps*>(stamps);
  FourStamps least = set[0] | labels[0];
  const auto take = [&least](const FourStamps& more) { least = more < least ? more : least; };
#pragma GCC unroll 6
  for (size_t part = 1; part < labels.size(); ++part) take(set[part] | labels[part]);
  take(__builtin_shufflevector(least, least, 2, 3, 0, 1));
  take(__builtin_shufflevector(least, least, 1, 0, 3, 2));
  return static_cast<uint32_t>(least[0]) % (1U << kWayBits);
}

}  // namespace

StampedCache::StampedCache(const CacheGeometry& geometry)
    : index_(geometry.sets),
      ways_(geometry.ways),
      level_(geometry.level),
      tells_clean_evictions_(geometry.tells_clean_evictions),
      tags_(geometry.sets * stride_for(geometry.ways)),
      users_(tags_.size() + 1),
      stamps_(tags_.size()) {}

// A plain cache has no invalid lines, and tells of no clean evictions.
template <size_t Stride, bool IsPlain, class AnyIsa>
inline CacheEvent* StampedCache::serve_all(AnyIsa isa, const CacheRequests& requests,
                                           uint32_t* places, CacheEvent* out) {
  using enum CacheEvent::Kind;
  static constexpr std::array<uint16_t, kMaxEpochVisits> kNoWrites{};
  const size_t count = requests.count;
  const uint64_t* const lines = requests.lines;
  const uint16_t* const last_uses = requests.last_uses;
  const uint16_t* const writes = requests.writes != nullptr ? requests.writes : kNoWrites.data();
  std::array<uint32_t, kMaxEpochVisits> sets;
  std::array<int32_t, kMaxEpochVisits> times;
  std::array<uint64_t, kMaxEpochVisits> dirty_bits;
  index_.dispatch([&](auto set_of) {
    for (size_t i = 0; i < padded(count); ++i) sets[i] = set_of(lines[i]) * Stride;
  });
  const uint32_t start = start_;
  for (size_t i = 0; i < padded(count); ++i) {
    times[i] = static_cast<int32_t>((start + last_uses[i]) << kWayBits);
    dirty_bits[i] = writes[i] * kDirtyTag;
  }
  std::array<FourStamps, Stride / 4> labels;
  for (uint32_t way = 0; way < Stride; ++way)
    labels[way / 4][way % 4] = way < ways_ ? static_cast<int32_t>(way) : INT32_MAX;

  uint64_t* const tags = tags_.data();
  int32_t* const stamps = stamps_.data();
  EventWriter events(out, level_);
  // Returns the entry that gets the line. `spare` is asked whether the oldest may be evicted, and
  // makes it younger if not.
  const auto miss = [&](size_t i, size_t set, uint64_t tag, auto spare) {
    const uint32_t invalid = IsPlain ? 0 : find_tag<Stride>(isa, &tags[set], tag | kInvalidTag);
    size_t place = set + std::countr_zero(invalid);
    if (invalid == 0) {
      do {
        place = set + oldest_way<Stride>(&stamps[set], labels);
      } while (spare(place));
    }
    const uint64_t victim = std::exchange(tags[place], tag | dirty_bits[i]);
    events.add(line_with_tag(tag), i, invalid != 0 ? kCoherenceMiss : kMiss);
    events.add(line_with_tag(victim), i, kWriteback, victim / kDirtyTag % 2);
    if (!IsPlain && tells_clean_evictions_ && victim < kDirtyTag && is_valid_tag(victim))
      events.add(line_with_tag(victim), i, kEviction);
    stamps[place] = times[i];
    return place;
  };
  const auto serve_each = [&](auto hit) {
    for (size_t i = 0; i < count; ++i) {
      const size_t set = sets[i];
      const uint64_t tag = tag_of(lines[i]);
      if (const uint32_t found = find_tag<Stride>(isa, &tags[set], tag); found != 0) {
        hit(i, set + std::countr_zero(found));
      } else {
        places[i] = miss(i, set, tag, [](size_t) { return false; });
      }
    }
    return events.end();
  };
  if (requests.writes == nullptr) {
    // A later request for the page may have come first.
    return serve_each(
        [&](size_t i, size_t place) { stamps[place] = std::max(stamps[place], times[i]); });
  }
  if (mostly_misses_) {
    return serve_each([&](size_t i, size_t place) {
      stamps[place] = times[i];
      tags[place] |= dirty_bits[i];
      places[i] = place;
    });
  }

  // Hits and misses come in no predictable order. So all lines are first looked for in the cache as
  // it was, then the misses take their entries, and only then are the hits noted.
  constexpr uint32_t kNowhere = UINT32_MAX;
  uint8_t* const users = users_.data();
  const auto no_entry = static_cast<uint32_t>(tags_.size());
  std::array<uint8_t, kMaxEpochVisits> ways;  // 32 for none
  alignas(64) std::array<uint8_t, kMaxEpochVisits> are_missing{};
  for (size_t i = 0; i < count; ++i) {
    const uint32_t found = find_tag<Stride>(isa, &tags[sets[i]], tag_of(lines[i]));
    ways[i] = std::countr_zero(found);
  }
  std::fill(ways.begin() + count, ways.begin() + padded(count), 0);
  for (size_t i = 0; i < padded(count); ++i) are_missing[i] = ways[i] / 32;
  for (size_t i = 0; i < padded(count); ++i) {
    const uint32_t way = ways[i];
    places[i] = std::min(no_entry, (sets[i] + way) | -(way / 32));
  }
  for_each_loaded(places, count, [users](size_t i, size_t place) { users[place] = i; });
  std::array<uint64_t, kMaxEpochVisits / 64> missing{};
  for (size_t word = 0; word * 64 < count; ++word)
    missing[word] = bytes_above(&are_missing[word * 64], 0);
  for (size_t word = 0; word * 64 < count; ++word) {
    for (uint64_t bits = missing[word]; bits != 0; bits &= bits - 1) {
      const size_t i = word * 64 + std::countr_zero(bits);
      places[i] = miss(i, sets[i], tag_of(lines[i]), [&](size_t place) {
        const size_t user = users[place];
        if (user >= count || places[user] != place) [[likely]] {
          return false;
        }
        if (user < i) {
          stamps[place] = times[user];
          return true;
        }
        // The line leaves before its request comes.
        places[user] = kNowhere;
        (user / 64 == word ? bits : missing[user / 64]) |= uint64_t{1} << user % 64;
        return false;
      });
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const size_t place = places[i];
    stamps[place] = times[i];
    tags[place] |= dirty_bits[i];
  }
  return events.end();
}

// Keeps the order within each set, with the least times that can.
void StampedCache::renumber_stamps() {
  for (size_t set = 0; set < stamps_.size(); set += stride_for(ways_)) {
    std::array<int32_t, kMaxSearchedWays> old{};
    std::copy_n(&stamps_[set], ways_, old.begin());
    for (size_t way = 0; way < ways_; ++way) {
      const auto is_older = [&](int32_t stamp) { return stamp < old[way]; };
      const auto rank = std::count_if(old.begin(), old.begin() + ways_, is_older);
      stamps_[set + way] = old[way] == 0 ? 0 : static_cast<int32_t>(rank + 1) << kWayBits;
    }
  }
  start_ = kMaxSearchedWays + 1;
}

CacheEvent* StampedCache::serve(const CacheRequests& requests, uint32_t* places, CacheEvent* out) {
  if (start_ > kLastStart) renumber_stamps();
  const CacheEvent* const first = out;
  with_stride(ways_, [&](auto stride) {
    constexpr size_t kStride = decltype(stride)::value;
    if (has_invalidated_ || tells_clean_evictions_) {
      with_best_isa([&](auto isa) { out = serve_all<kStride, false>(isa, requests, places, out); });
    } else {
      with_best_isa([&](auto isa) { out = serve_all<kStride, true>(isa, requests, places, out); });
    }
  });
  start_ += requests.touches;
  mostly_misses_ = 3 * static_cast<size_t>(out - first) > 2 * requests.count;
  return out;
}

bool StampedCache::invalidate(uint64_t line) {
  const bool was_there = invalidate_in(&tags_[index_.of(line) * stride_for(ways_)], ways_, line);
  has_invalidated_ |= was_there;
  return was_there;
}

void StampedCache::forget(uint64_t first, uint64_t last) {
  for (uint64_t i = 0; i <= std::min(last - first, index_.count() - 1); ++i) {
    const size_t set = index_.of(first + i) * stride_for(ways_);
    for (size_t place = set; place < set + ways_; ++place) {
      if (tags_[place] == 0 || line_with_tag(tags_[place]) - first > last - first) continue;
      tags_[place] = 0;
      stamps_[place] = 0;
    }
  }
}

}  // namespace footfall
