#pragma once

#include <array>
#include <limits>
#include <unordered_map>
#include <vector>

#include "model/windows.h"

namespace footfall {

// A series of any length, reduced to what a figure can show. Neighbouring windows share a bucket,
// which keeps their extremes, so that no peak is lost.
struct SeriesOutline final : WindowSink {
  static constexpr size_t kMaxBuckets = 1024;
  static constexpr size_t kMaxCurves = 256;

  enum Quantity : size_t { kReads, kWrites, kExact, kEstimated, kError, kQuantities };

  struct Extent {
    double min = std::numeric_limits<double>::infinity();
    double max = 0;
    double sum = 0;
  };

  struct Bucket {
    uint64_t windows = 0;
    std::array<Extent, kQuantities> extents;
  };

  // One thread's curve. A thread id that starts again from window 0 gets a new curve.
  struct Curve {
    ThreadId thread = 0;
    bool has_first_window = false;
    bool is_shared = false;  // by all threads beyond the first kMaxCurves
    std::vector<Bucket> buckets;
  };

  // Access sizes, summed over all threads.
  struct SizeBucket {
    uint64_t windows = 0;
    std::array<std::array<double, kSizeClasses>, 2> sums{};  // of reads, and of writes
  };

  struct Peak {
    double value = 0;
    uint64_t window = 0;
    ThreadId thread = 0;
  };

  void accept(const Window& window) override;
  void finish(const SeriesInfo& final_info) override { info = final_info; }

  SeriesInfo info;
  uint64_t windows = 0;
  uint64_t last_window = 0;  // the highest number
  uint64_t windows_per_bucket = 1;
  std::vector<Curve> curves;
  std::vector<SizeBucket> sizes;
  std::array<Peak, kQuantities> peaks;

 private:
  Curve& curve_for(const Window& window);

  std::unordered_map<ThreadId, size_t> curve_of_thread_;
};

}  // namespace footfall
