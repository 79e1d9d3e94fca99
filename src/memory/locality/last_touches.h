#pragma once

#include <cstdint>
#include <span>

#include "base/zeroed_array.h"
#include "memory/core/flat_map.h"

namespace footfall {

// A touch is the first of its line in every window of 2^k accesses with k below its level.
constexpr uint8_t kFirstEverLevel = 64;

// When one thread last touched each line, by its count of accesses, in 32 bits a line.
//
// A touch's level depends only on the highest bit in which the two times differ. So a recent time
// keeps its low bits, an old one its high bits, and a sweep now and then turns one into the other.
class LastTouches {
 public:
  // A `dense` table has room for every line of the process: right for one thread, wasteful for
  // each of many. Tests lower `recent_bits`, down to 15, to see sweeps.
  explicit LastTouches(bool dense, unsigned recent_bits = 31)
      : dense_(dense), recent_bits_(recent_bits) {}

  struct Run {
    uint64_t start = 0;                 // the thread's accesses before the run
    const uint16_t* times = nullptr;    // for each touch: its access, counted from `start`
    std::span<const uint32_t> numbers;  // for each distinct line: its CacheLineIndex number,
    const uint16_t* firsts = nullptr;   // and the positions of its first and last touch
    const uint16_t* lasts = nullptr;
    size_t source_line_count = 0;  // the CacheLineIndex's size
  };

  // Writes the level of each first touch at its position, and notes the last touches.
  void update(const Run& run, uint8_t* levels);

 private:
  static constexpr uint32_t kRecent = 1U << 31;

  uint64_t recent_mask() const { return (uint64_t{1} << recent_bits_) - 1; }
  uint64_t time_of(uint32_t stamp, uint64_t now) const;
  void sweep(uint64_t now);

  bool dense_;
  unsigned recent_bits_;
  uint64_t swept_at_ = 0;
  // A stamp is 0 for never, kRecent plus low bits, or high bits plus 1.
  ZeroedArray<uint32_t> all_;
  FlatMap<uint32_t, 75> some_;
};

}  // namespace footfall
