#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace footfall {

// Estimates a number of distinct values (Flajolet et al., 2007), with a standard error of 3.25%.
class HyperLogLog {
 public:
  void add(uint64_t value) {
    // Two rounds of multiplying and folding, so that the lines of a sweep look random.
    uint64_t hash = (value + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    hash ^= hash >> 32;
    const uint8_t rank = std::countr_zero(hash | uint64_t{1} << (kMaxRank - 1)) + 1;
    uint8_t& known = ranks_[hash >> (64 - kIndexBits)];
    known = std::max(known, rank);
  }

  void merge(const HyperLogLog& other);
  uint32_t estimate() const;

 private:
  static constexpr unsigned kIndexBits = 10;
  static constexpr unsigned kMaxRank = 31;

  alignas(64) std::array<uint8_t, 1 << kIndexBits> ranks_{};
};

}  // namespace footfall
