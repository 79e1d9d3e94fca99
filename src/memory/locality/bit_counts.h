// Counting in bitmaps, for the reuse distances inside and across runs.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "memory/core/epochs.h"
#include "memory/locality/run_distances.h"

namespace footfall {

// The numbers of words in a bitmap that has a bit for each position in a run, and in an epoch.
constexpr size_t kRunWords = kMaxRunTouches / 64 + 1;
constexpr size_t kEpochWords = kMaxEpochTouches / 64 + 1;

// Counts the set bits above `position` in `word`, the bitmap word that holds that position.
inline uint32_t bits_above(uint64_t word, size_t position) {
  return std::popcount(word >> (position % 64) >> 1);
}

// Counts the set bits below any position of a bitmap that no longer changes.
class BitRanks {
 public:
  // Fills `before`, which needs an entry for each word, with the count of set bits before it.
  BitRanks(std::span<const uint64_t> words, uint32_t* before)
      : words_(words.data()), before_(before) {
    uint32_t count = 0;
    for (const uint64_t word : words) {
      *before++ = count;
      count += std::popcount(word);
    }
  }

  uint32_t below(size_t position) const {
    const uint64_t mask = (uint64_t{1} << (position % 64)) - 1;
    return before_[position / 64] + std::popcount(words_[position / 64] & mask);
  }

 private:
  const uint64_t* words_;
  const uint32_t* before_;
};

// Row i has 1 in each lane below i. If every lane of a vector counts the items in later lanes,
// adding row i records one more item in lane i.
template <class T, size_t Lanes>
struct alignas(64) LanesBelow {
  std::array<std::array<T, Lanes>, Lanes> rows{};
  constexpr LanesBelow() {
    for (size_t i = 0; i < Lanes; ++i) std::fill_n(rows[i].begin(), i, 1);
  }
};

template <class V>
void add_lanes(V& sum, const void* addend) {
  V lanes;
  std::memcpy(&lanes, addend, sizeof lanes);
  sum += lanes;
}

}  // namespace footfall
