#include "memory/locality/last_touches.h"

#include <bit>

#include "base/isa.h"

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
  for (uint32_t& stamp : all_.span()) stamp = aged(stamp);
  for (auto& slot : some_.slots()) slot.value = aged(slot.value);
  swept_at_ = now;
}

void LastTouches::update(const Run& run, uint8_t* levels) {
  if (run.start - swept_at_ > recent_mask() / 8) sweep(run.start);
  if (dense_) {
    all_.grow(run.cache_line_count);
  } else {
    some_.reserve_more(run.numbers.size());
  }

  with_best_isa([this, run, levels](auto) {
    const auto renew = [&](size_t k, uint32_t stamp) -> uint32_t {
      const uint64_t now = run.start + run.times[run.firsts[k]];
      levels[run.firsts[k]] =
          stamp == 0 ? kFirstEverLevel : std::bit_width(now ^ time_of(stamp, now));
      return kRecent | ((run.start + run.times[run.lasts[k]]) & recent_mask());
    };
    const size_t count = run.numbers.size();
    if (dense_) {
      uint32_t* stamps = all_.data();
      for (size_t k = 0; k < count; ++k) {
        if (k + kPrefetchDistance < count) {
          __builtin_prefetch(&stamps[run.numbers[k + kPrefetchDistance]]);
        }
        stamps[run.numbers[k]] = renew(k, stamps[run.numbers[k]]);
      }
    } else {
      for (size_t k = 0; k < count; ++k) {
        if (k + kPrefetchDistance < count) some_.prefetch(run.numbers[k + kPrefetchDistance]);
        auto& slot = some_.slot(run.numbers[k]);
        slot.value = renew(k, slot.value);
      }
    }
  });
}

}  // namespace footfall
