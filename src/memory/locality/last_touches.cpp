#include "memory/locality/last_touches.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/isa.h"
#include "memory/core/epochs.h"

namespace footfall {

// An old stamp's time is rounded down. That is harmless, as it differs from `now` in a high bit.
uint64_t LastTouches::time_of(uint32_t stamp, uint64_t now) const {
  if ((stamp & kRecent) == 0) [[unlikely]] {
    return uint64_t{stamp - 1} << (recent_bits_ - 1);
  }
  return now - ((now - stamp) & recent_mask());
}

void LastTouches::sweep(uint64_t now) {
  const auto aged = [&](uint32_t stamp) -> uint32_t {
    if ((stamp & kRecent) == 0) return stamp;
    const uint64_t time = time_of(stamp, now);
    return now - time > recent_mask() / 2 ? (time >> (recent_bits_ - 1)) + 1 : stamp;
  };
  stamps_.change_all(aged);
  swept_at_ = now;
}

void LastTouches::update(const Visits& visits, uint8_t* __restrict levels) {
  if (visits.start - swept_at_ > recent_mask() / 8) sweep(visits.start);
  with_best_isa([this, visits, levels](auto) {
    const size_t count = visits.numbers.size();
    const uint16_t* const firsts = visits.firsts;
    const uint16_t* const lasts = visits.lasts;
    const auto mask = static_cast<uint32_t>(recent_mask());
    const auto start = static_cast<uint32_t>(visits.start);
    std::array<uint32_t, kMaxEpochVisits> stamps;
    for (size_t k = 0; k < padded(count); ++k) stamps[k] = kRecent | ((start + lasts[k]) & mask);
    stamps_.update(visits.numbers, visits.cache_line_count,
                   [&](size_t k, uint32_t old) { return std::exchange(stamps[k], old); });

    // This is right for a recent stamp unless the low bits of the time have wrapped since.
    std::array<uint16_t, kMaxEpochVisits> widths;
    uint16_t all_widths = 0;
    constexpr uint16_t kIsHard = 256;
    for (size_t k = 0; k < padded(count); ++k) {
      const uint32_t stamp = stamps[k];
      const uint32_t now = (start + firsts[k]) & mask;
      const uint32_t differing = now ^ (stamp & mask);
      // A float's exponent gives the bit width, once rounding cannot reach the highest bit.
      const auto value = static_cast<float>(static_cast<int32_t>(differing & ~(differing >> 1)));
      const uint32_t width = std::max(std::bit_cast<uint32_t>(value) >> 23, 126U) - 126;
      const uint32_t is_hard =
          static_cast<uint32_t>(stamp - 1 < kRecent - 1) | (now - (stamp & mask)) >> 31;
      widths[k] =
          width + static_cast<uint32_t>(stamp == 0) * (kFirstEverLevel - width) + is_hard * kIsHard;
      all_widths |= widths[k];
    }
    for (size_t k = 0; k < padded(count); ++k) levels[k] = widths[k];
    for (size_t k = 0; all_widths >= kIsHard && k < count; ++k) {
      if (widths[k] < kIsHard) continue;
      const uint64_t now = visits.start + visits.firsts[k];
      levels[k] = std::bit_width(now ^ time_of(stamps[k], now));
    }
  });
}

}  // namespace footfall
