#include "memory/core/reuse_histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/isa.h"
#include "memory/core/reuse_stack.h"

namespace footfall {

namespace {

// Returns a bin index with four bins per power of two. `distance` must be at least 4.
constexpr size_t quarter_octave(uint64_t distance) {
  const size_t octave = std::bit_width(distance) - 1;
  return octave * 4 + (distance >> (octave - 2) & 3);
}

}  // namespace

ReuseHistogram::ReuseHistogram(std::vector<uint64_t> extra_sizes)
    : near_((kNear + 1) * kCopies), extra_sizes_(std::move(extra_sizes)) {
  for (const uint64_t size : extra_sizes_) {
    if (size > kNear && quarter_octave(size - 1) == quarter_octave(size))
      odd_sizes_.push_back(size);
  }
  odd_misses_.resize(odd_sizes_.size());
}

void ReuseHistogram::add(std::span<const uint32_t> distances, std::span<const uint16_t> firsts) {
  with_best_isa([distances, firsts, near = near_.data(), far = far_.data()](auto) {
    std::array<uint16_t, kMaxRunTouches> places;
    uint16_t copy = 0;
    for (size_t i = 0; i < distances.size(); ++i, ++copy) {
      const uint32_t clamped = distances[i] < kNear ? distances[i] : kNear;
      places[i] = static_cast<uint16_t>(clamped) * kCopies + copy % kCopies;
    }
    for_each_loaded(places.data(), distances.size(), [near](size_t, size_t at) { ++near[at]; });
    // Near distances land in entries of `far` that are never read.
    for (const uint16_t first : firsts) ++far[quarter_octave(distances[first] | 4)];
  });
  for (size_t odd = 0; odd < odd_sizes_.size(); ++odd) {
    odd_misses_[odd] += std::ranges::count_if(
        firsts, [&](uint16_t first) { return distances[first] >= odd_sizes_[odd]; });
  }
}

void ReuseHistogram::merge(const ReuseHistogram& more) {
  if (more.near_.empty()) return;
  if (near_.empty()) *this = ReuseHistogram(more.extra_sizes_);
  for (size_t i = 0; i < more.near_.size(); ++i) near_.at(i) += more.near_[i];
  for (size_t i = 0; i < more.far_.size(); ++i) far_[i] += more.far_[i];
  for (size_t i = 0; i < more.odd_misses_.size(); ++i) odd_misses_.at(i) += more.odd_misses_[i];
}

uint64_t ReuseHistogram::cold() const { return far_[quarter_octave(kColdDistance)]; }

uint64_t ReuseHistogram::misses(uint64_t lines) const {
  if (const auto odd = std::ranges::find(odd_sizes_, lines); odd != odd_sizes_.end()) {
    return odd_misses_[odd - odd_sizes_.begin()];
  }
  if (lines > kNear) {
    const size_t from = std::min(quarter_octave(lines), quarter_octave(kColdDistance));
    return std::accumulate(&far_[from], far_.data() + far_.size(), uint64_t{0});
  }
  return std::accumulate(&near_[lines * kCopies], near_.data() + near_.size(), uint64_t{0});
}

std::vector<ReuseBin> ReuseHistogram::bins() const {
  std::vector<ReuseBin> bins;
  for (uint64_t min = 0; misses(min) > cold();) {
    const uint64_t end = std::max<uint64_t>(2 * min, 1);
    bins.push_back({min, end - 1, misses(min) - misses(end)});
    min = end;
  }
  return bins;
}

std::vector<CurvePoint> ReuseHistogram::curve(uint64_t footprint_lines) const {
  std::vector<uint64_t> sizes = extra_sizes_;
  for (uint64_t octave = 1;; octave *= 2) {
    sizes.push_back(octave);
    if (octave >= footprint_lines && misses(octave) == cold()) break;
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
