// Estimating a number of distinct values (Flajolet et al., 2007). With 2^b registers the standard
// error is 1.04 / 2^(b/2).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace footfall {

namespace hll {

constexpr unsigned kMaxRank = 31;

inline void add(uint8_t* ranks, unsigned index_bits, uint64_t value) {
  // Two rounds of multiplying and folding make consecutive cache line numbers look random.
  uint64_t hash = (value + 1) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  hash ^= hash >> 32;
  const uint8_t rank = std::countr_zero(hash | uint64_t{1} << (kMaxRank - 1)) + 1;
  uint8_t& known = ranks[hash >> (64 - index_bits)];
  known = std::max(known, rank);
}

double estimate(std::span<const uint8_t> ranks);

}  // namespace hll

// A sketch of fixed size, with a standard error of 3.25%.
class HyperLogLog {
 public:
  void add(uint64_t value) { hll::add(ranks_.data(), kIndexBits, value); }

  void merge(const HyperLogLog& other);
  uint32_t estimate() const;

 private:
  static constexpr unsigned kIndexBits = 10;

  alignas(64) std::array<uint8_t, 1 << kIndexBits> ranks_{};
};

// A sketch whose size the user chooses.
class SizedHyperLogLog {
 public:
  static constexpr unsigned kLeastBits = 4;
  static constexpr unsigned kMostBits = 16;

  explicit SizedHyperLogLog(unsigned index_bits)
      : index_bits_(index_bits), ranks_(size_t{1} << index_bits) {}

  void add(uint64_t value) { hll::add(ranks_.data(), index_bits_, value); }
  double estimate() const { return hll::estimate(ranks_); }
  void clear() { std::ranges::fill(ranks_, 0); }

 private:
  unsigned index_bits_;
  std::vector<uint8_t> ranks_;
};

}  // namespace footfall
