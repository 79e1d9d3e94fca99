#pragma once

#include <cstdint>
#include <span>

#include "memory/locality/line_table.h"

namespace footfall {

// The level (see working_set.h) of a thread's first ever touch of a cache line.
constexpr uint8_t kFirstEverLevel = 64;

// Records when a thread last touched each cache line, in accesses, as a 32-bit stamp.
//
// A touch's level depends only on the highest bit in which the two times differ. So a recent stamp
// keeps the time's low bits and an old stamp its high bits; a periodic sweep ages the stamps.
class LastTouches {
 public:
  // Tests lower `recent_bits` to trigger sweeps. No step in time may exceed 2^(recent_bits - 3).
  explicit LastTouches(unsigned recent_bits = 31) : recent_bits_(recent_bits) {}

  struct Visits {
    uint64_t start = 0;                 // the thread's accesses before the epoch
    std::span<const uint32_t> numbers;  // each cache line's CacheLineIndex number
    const uint16_t* firsts = nullptr;   // the accesses of its first and last touch, from `start`
    const uint16_t* lasts = nullptr;
    size_t cache_line_count = 0;  // the CacheLineIndex's size
  };

  // Writes the level of each first touch, and notes the last touches. The times and the levels
  // must have room for their padded() count.
  void update(const Visits& visits, uint8_t* levels);

 private:
  static constexpr uint32_t kRecent = 1U << 31;

  uint64_t recent_mask() const { return (uint64_t{1} << recent_bits_) - 1; }
  uint64_t time_of(uint32_t stamp, uint64_t now) const;
  void sweep(uint64_t now);

  unsigned recent_bits_;
  uint64_t swept_at_ = 0;
  // A stamp is 0 if never touched, kRecent plus the time's low bits, or its high bits plus 1.
  LineTable stamps_;
};

}  // namespace footfall
