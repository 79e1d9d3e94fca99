#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "memory/core/report.h"
#include "memory/core/touches.h"

namespace footfall {

// Counts reuse distances finely enough to give the miss curve exactly at four points in each
// octave, and at some further sizes chosen beforehand.
class ReuseHistogram {
 public:
  ReuseHistogram() = default;
  explicit ReuseHistogram(std::vector<uint64_t> extra_sizes);

  // Adds one run's distances. Only those at `firsts` can be cold or reach kNear.
  void add(std::span<const uint32_t> distances, std::span<const uint16_t> firsts);

  // `more` must have the same extra sizes, unless this histogram is default-constructed.
  void merge(const ReuseHistogram& more);
  auto packed_fields() { return std::tie(near_, far_, extra_sizes_, odd_sizes_, odd_misses_); }

  uint64_t cold() const;
  uint64_t touches() const { return misses(0); }
  // Returns one bin per power of two, up to the longest distance.
  std::vector<ReuseBin> bins() const;
  // The curve ends at the first power of two that holds `footprint_lines` and every reuse.
  std::vector<CurvePoint> curve(uint64_t footprint_lines) const;

 private:
  static constexpr uint32_t kNear = kMaxRunTouches + 1;
  static constexpr uint16_t kCopies = 4;

  // The cache size `lines` must be at most kNear, a quarter-octave point or an extra size.
  uint64_t misses(uint64_t lines) const;

  // Counts by distance; the last counts all distances from kNear up. Each counter has kCopies
  // copies, so that consecutive touches with equal distances do not stall on the same counter.
  std::vector<uint64_t> near_;
  std::array<uint64_t, 4 * 33> far_{};  // by quarter-octave; the highest used bin is cold
  std::vector<uint64_t> extra_sizes_;
  std::vector<uint32_t> odd_sizes_;  // extra sizes that neither near_ nor far_ resolves
  std::vector<uint64_t> odd_misses_;
};

}  // namespace footfall
