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

  // The distances of one run. Only those at `firsts` can be cold, or as long as a run.
  void add(std::span<const uint32_t> distances, std::span<const uint16_t> firsts);

  // `more` has the same extra sizes, unless this is still empty.
  void merge(const ReuseHistogram& more);
  auto packed_fields() { return std::tie(near_, far_, extra_sizes_, odd_sizes_, odd_misses_); }

  uint64_t cold() const;
  uint64_t touches() const { return misses(0); }
  // By powers of two, up to the longest distance.
  std::vector<ReuseBin> bins() const;
  // Up to the first power of two that holds both `footprint_lines` and every reuse.
  std::vector<CurvePoint> curve(uint64_t footprint_lines) const;

 private:
  static constexpr uint32_t kNear = kMaxRunTouches + 1;
  static constexpr uint16_t kCopies = 4;

  // For `lines` that is near, a quarter-octave point, or an extra size.
  uint64_t misses(uint64_t lines) const;

  // By distance, and in the last entry all that are not near. Neighbouring touches often have one
  // distance, and use different copies so as not to wait for each other.
  std::vector<uint64_t> near_;
  std::array<uint64_t, 4 * 33> far_{};  // by quarter-octave; cold falls in the highest in use
  std::vector<uint64_t> extra_sizes_;
  std::vector<uint32_t> odd_sizes_;  // the extra sizes that no other count gives
  std::vector<uint64_t> odd_misses_;
};

}  // namespace footfall
