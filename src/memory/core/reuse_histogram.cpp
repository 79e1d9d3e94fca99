#include "memory/core/reuse_histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/isa.h"
#include "memory/core/epochs.h"

namespace footfall {

namespace {

// Returns a bin index with four bins per power of two. `distance` must be at least 4.
constexpr size_t quarter_octave(uint64_t distance) {
  const size_t octave = std::bit_width(distance) - 1;
  return octave * 4 + (distance >> (octave - 2) & 3);
}

}  // namespace

ReuseHistogram::ReuseHistogram(std::vector<uint64_t> extra_sizes)
    : extra_sizes_(std::move(extra_sizes)) {
  static_assert(kNear == kMaxEpochVisits);
  for (const uint64_t size : extra_sizes_) {
    if (size > kNear && quarter_octave(size - 1) == quarter_octave(size))
      odd_sizes_.push_back(size);
  }
  odd_misses_.resize(odd_sizes_.size());
}

void ReuseHistogram::add(std::span<const uint32_t> distances) {
  with_best_isa([distances, bins = bins_.data()](auto) {
    std::array<uint32_t, kMaxEpochVisits> places;
    const uint32_t* const all = distances.data();
    // A choice between the two would keep the compiler from making vector code.
    for (size_t k = 0, count = padded(distances.size()); k < count; ++k) {
      const uint32_t distance = all[k];
      const uint32_t far = far_quarter_octave(distance) & -static_cast<uint32_t>(distance >= kNear);
      places[k] = (std::min(distance, uint32_t{kNear}) + far) * kCopies +
                  static_cast<uint32_t>(k) % kCopies;
    }
    for_each_loaded(places.data(), distances.size(), [bins](size_t, size_t at) { ++bins[at]; });
  });
  for (size_t odd = 0; odd < odd_sizes_.size(); ++odd) {
    odd_misses_[odd] += std::ranges::count_if(
        distances, [size = odd_sizes_[odd]](uint32_t distance) { return distance >= size; });
  }
}

void ReuseHistogram::add_short(std::span<const uint32_t> counts) {
  for (size_t distance = 0; distance < counts.size(); ++distance)
    bins_[distance * kCopies] += counts[distance];
}

void ReuseHistogram::add_unmeasured(uint64_t touches) {
  bins_[0] += touches;
  least_size_ = kNear;
}

void ReuseHistogram::merge(const ReuseHistogram& more) {
  if (extra_sizes_.empty()) *this = ReuseHistogram(more.extra_sizes_);
  least_size_ = std::max(least_size_, more.least_size_);
  for (size_t i = 0; i < bins_.size(); ++i) bins_[i] += more.bins_[i];
  for (size_t i = 0; i < more.odd_misses_.size(); ++i) odd_misses_.at(i) += more.odd_misses_[i];
}

uint64_t ReuseHistogram::cold() const { return misses(kColdDistance); }

uint64_t ReuseHistogram::misses(uint64_t lines) const {
  if (const auto odd = std::ranges::find(odd_sizes_, lines); odd != odd_sizes_.end()) {
    return odd_misses_[odd - odd_sizes_.begin()];
  }
  const size_t from =
      lines < kNear ? lines : kNear + quarter_octave(std::min<uint64_t>(lines, kColdDistance));
  return std::accumulate(&bins_[from * kCopies], bins_.data() + bins_.size(), uint64_t{0});
}

std::vector<ReuseBin> ReuseHistogram::bins() const {
  std::vector<ReuseBin> bins;
  for (uint64_t min = 0; misses(min) > cold();) {
    const uint64_t end = std::max(2 * min, least_size_);
    bins.push_back({min, end - 1, misses(min) - misses(end)});
    min = end;
  }
  return bins;
}

std::vector<CurvePoint> ReuseHistogram::curve(uint64_t footprint_lines) const {
  std::vector<uint64_t> sizes = extra_sizes_;
  // A curve that does not start at one line has an octave at least, so that it can be drawn.
  const uint64_t least_end = std::max(footprint_lines, 2 * least_size_ - 1);
  for (uint64_t octave = least_size_;; octave *= 2) {
    sizes.push_back(octave);
    if (octave >= least_end && misses(octave) == cold()) break;
    for (uint64_t quarters = 5; quarters < 8; ++quarters) sizes.push_back(octave * quarters / 4);
  }
  std::ranges::sort(sizes);
  std::vector<CurvePoint> points;
  for (const uint64_t lines : sizes) {
    if (points.empty() || points.back().lines != lines) points.push_back({lines, misses(lines)});
  }
  return points;
}

}  // namespace footfall
