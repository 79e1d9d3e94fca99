#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "memory/core/report.h"

namespace footfall {

// Returns 4 times log2 of a distance of 256 or more, plus which quarter of that octave it is in. A
// float's bits give that in a way that every instruction set can vectorise.
inline uint32_t far_quarter_octave(uint32_t distance) {
  constexpr uint32_t kDroppedBits = 6;
  const uint32_t rest = distance >> kDroppedBits;
  // Clearing a bit below the three that matter keeps rounding from reaching them.
  const auto value = static_cast<float>(static_cast<int32_t>(rest & ~(rest >> 8)));
  return (std::bit_cast<uint32_t>(value) >> 21) - 4 * (127 - kDroppedBits);
}

// Counts reuse distances finely enough to give the miss curve exactly at four points in each
// octave, and at some further sizes chosen beforehand.
class ReuseHistogram {
 public:
  ReuseHistogram() = default;
  explicit ReuseHistogram(std::vector<uint64_t> extra_sizes);

  // Adds the distances of one epoch's visits, which must have room for their padded() count.
  void add(std::span<const uint32_t> distances);
  // `counts` is indexed by distance, and has at most kMaxEpochVisits entries.
  void add_short(std::span<const uint32_t> counts);
  // Adds touches whose distances are below kMaxEpochVisits. The curve then starts at that size.
  void add_unmeasured(uint64_t touches);

  // `more` must have the same extra sizes, unless this histogram is default-constructed.
  void merge(const ReuseHistogram& more);
  auto packed_fields() {
    return std::tie(bins_, extra_sizes_, odd_sizes_, odd_misses_, least_size_);
  }

  uint64_t cold() const;
  uint64_t touches() const { return misses(0); }
  // Returns one bin per power of two, from the start of the curve up to the longest distance.
  std::vector<ReuseBin> bins() const;
  // The curve ends at the first power of two that holds `footprint_lines` and every reuse.
  std::vector<CurvePoint> curve(uint64_t footprint_lines) const;

 private:
  static constexpr uint32_t kNear = 256;
  // Consecutive visits with equal distances would wait for one counter, so each bin has several.
  static constexpr uint32_t kCopies = 4;

  // The cache size `lines` must be at most kNear, a quarter-octave point or an extra size.
  uint64_t misses(uint64_t lines) const;

  // One for each near distance, and then by quarter-octave. The highest that is used is cold.
  std::array<uint64_t, size_t{kNear + 4 * 33} * kCopies> bins_{};
  std::vector<uint64_t> extra_sizes_;
  std::vector<uint32_t> odd_sizes_;  // extra sizes that the bins do not resolve
  std::vector<uint64_t> odd_misses_;
  uint64_t least_size_ = 1;
};

}  // namespace footfall
