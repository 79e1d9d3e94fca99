#include "compat/series_outline.h"

#include <algorithm>
#include <cmath>

namespace footfall {

namespace {

using Bucket = SeriesOutline::Bucket;
using SizeBucket = SeriesOutline::SizeBucket;

void merge(Bucket& into, const Bucket& other) {
  into.windows += other.windows;
  for (size_t i = 0; i < into.extents.size(); ++i) {
    SeriesOutline::Extent& extent = into.extents[i];
    const SeriesOutline::Extent& more = other.extents[i];
    extent = {std::min(extent.min, more.min), std::max(extent.max, more.max),
              extent.sum + more.sum};
  }
}

void merge(SizeBucket& into, const SizeBucket& other) {
  into.windows += other.windows;
  for (size_t direction = 0; direction < 2; ++direction) {
    for (size_t i = 0; i < kSizeClasses; ++i) into.sums[direction][i] += other.sums[direction][i];
  }
}

template <class Any>
void merge_at(std::vector<Any>& buckets, size_t index, const Any& other) {
  if (index >= buckets.size()) buckets.resize(index + 1);
  merge(buckets[index], other);
}

template <class Any>
void halve(std::vector<Any>& buckets) {
  std::vector<Any> halved;
  for (size_t i = 0; i < buckets.size(); ++i) merge_at(halved, i / 2, buckets[i]);
  buckets = std::move(halved);
}

}  // namespace

SeriesOutline::Curve& SeriesOutline::curve_for(const Window& window) {
  const auto found = curve_of_thread_.find(window.thread);
  if (found != curve_of_thread_.end() &&
      !(window.number == 0 && curves[found->second].has_first_window)) {
    return curves[found->second];
  }
  if (curves.size() < kMaxCurves) curve_of_thread_[window.thread] = curves.size();
  if (curves.size() <= kMaxCurves)
    curves.push_back({window.thread, false, curves.size() == kMaxCurves, {}});
  if (curves.back().is_shared) curve_of_thread_.erase(window.thread);
  return curves.back();
}

void SeriesOutline::accept(const Window& window) {
  ++windows;
  last_window = std::max(last_window, window.number);
  for (; window.number / windows_per_bucket >= kMaxBuckets; windows_per_bucket *= 2) {
    for (Curve& curve : curves) halve(curve.buckets);
    halve(sizes);
  }

  // A damaged file may hold any double.
  constexpr double kMostLines = 1e19;
  const auto exact = static_cast<double>(window.exact_lines);
  const double estimated =
      window.estimated_lines >= 0 ? std::min(window.estimated_lines, kMostLines) : 0;
  const std::array<double, kQuantities> values = {static_cast<double>(window.reads),
                                                  static_cast<double>(window.writes), exact,
                                                  estimated, std::abs(exact - estimated)};
  Bucket bucket{1, {}};
  for (size_t i = 0; i < kQuantities; ++i) {
    bucket.extents[i] = {values[i], values[i], values[i]};
    if (values[i] > peaks[i].value) peaks[i] = {values[i], window.number, window.thread};
  }
  SizeBucket size_bucket{1, {}};
  std::ranges::copy(window.read_sizes, size_bucket.sums[kReads].begin());
  std::ranges::copy(window.write_sizes, size_bucket.sums[kWrites].begin());

  Curve& curve = curve_for(window);
  curve.has_first_window |= window.number == 0;
  merge_at(curve.buckets, window.number / windows_per_bucket, bucket);
  merge_at(sizes, window.number / windows_per_bucket, size_bucket);
}

}  // namespace footfall
