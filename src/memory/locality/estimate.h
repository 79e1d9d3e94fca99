// A miss curve from a sample of the cache lines, as plain values. docs/scale.md has the method.
#pragma once

#include <array>
#include <vector>

#include "memory/core/config.h"

namespace footfall {

struct EstimateReport {
  struct Point {
    uint64_t lines = 0;
    uint64_t misses = 0;
    uint64_t standard_error = 0;
  };

  double rate = 0;
  uint32_t cache_line_bytes = 0;
  std::vector<CacheShape> caches;  // not simulated, but the curve includes their sizes
  // Exact.
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t touches = 0;
  uint64_t sampled_touches = 0;
  uint64_t sampled_images = 0;  // process images with a sampled cache line
  uint64_t sampled_lines = 0;
  // Estimated.
  uint64_t footprint_lines = 0;
  std::vector<Point> miss_curve;  // starts at the smallest size that the sample resolves
};

// The counts of a CurveEstimator. Counts from different process images can be added.
struct EstimateCounts {
  // Sampled cache lines are hashed into groups, whose scatter gives the standard error.
  static constexpr size_t kGroups = 32;

  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t touches = 0;
  uint64_t sampled_lines = 0;
  uint64_t sampled_images = 0;
  // The largest sample of one image. Images may share addresses, so samples are not independent.
  uint64_t most_lines = 0;
  // reuses[n][g] counts the touches of group g that miss at exactly n of the curve's sizes.
  std::vector<std::array<uint64_t, kGroups>> reuses;

  void merge(const EstimateCounts& more);
};

EstimateReport summarise(const MemoryConfig& config, double rate, const EstimateCounts& counts);

}  // namespace footfall
