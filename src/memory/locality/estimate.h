// A miss curve from a sample of the lines, as plain values. docs/scale.md has the method.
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
  std::vector<CacheShape> caches;  // which are not simulated; the curve has their sizes
  // Exact.
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t touches = 0;
  uint64_t sampled_touches = 0;
  uint64_t sampled_images = 0;  // the process images that have a line in the sample
  uint64_t sampled_lines = 0;
  // Estimated.
  uint64_t footprint_lines = 0;
  std::vector<Point> miss_curve;  // from the smallest size that the sample can tell
};

// What a CurveEstimator has counted. Those of different process images add up.
struct EstimateCounts {
  // The sampled lines fall into groups at random, which differ as samples do from each other.
  static constexpr size_t kGroups = 32;

  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t touches = 0;
  uint64_t sampled_lines = 0;
  uint64_t sampled_images = 0;
  uint64_t most_lines =
      0;  // of one image; others may have the same addresses, and so the same luck
  // By the number of the curve's sizes that are too small for it: how many touches.
  std::vector<std::array<uint64_t, kGroups>> reuses;

  void merge(const EstimateCounts& more);
};

EstimateReport summarise(const MemoryConfig& config, double rate, const EstimateCounts& counts);

}  // namespace footfall
