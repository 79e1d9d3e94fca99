#include "memory/core/window_series.h"

#include <algorithm>

namespace footfall {

uint64_t WindowSeries::windows_in(size_t bucket) const {
  return std::min(windows_per_bucket, windows - bucket * windows_per_bucket);
}

WindowBucket WindowSeries::whole() const {
  WindowBucket all;
  for (const WindowBucket& bucket : buckets) merge_into(all, bucket);
  return all;
}

void merge_into(WindowBucket& bucket, const WindowBucket& more) {
  bucket = {std::min(bucket.min, more.min), std::max(bucket.max, more.max), bucket.sum + more.sum};
}

uint64_t room_in_bucket(const WindowSeries& series) {
  return series.buckets.size() * series.windows_per_bucket > series.windows
             ? series.buckets.size() * series.windows_per_bucket - series.windows
             : series.windows_per_bucket;
}

void append(WindowSeries& series, const WindowBucket& values, uint64_t windows) {
  if (series.windows == series.buckets.size() * series.windows_per_bucket) {
    coarsen(series, kMaxSeriesBuckets - 1);
    series.buckets.emplace_back();
  }
  merge_into(series.buckets.back(), values);
  series.windows += windows;
}

void append(WindowSeries& series, uint32_t value) { append(series, {value, value, value}, 1); }

void coarsen(WindowSeries& series, size_t most) {
  std::vector<WindowBucket>& buckets = series.buckets;
  while (buckets.size() > most) {
    for (size_t i = 0; i < buckets.size(); i += 2) {
      buckets[i / 2] = buckets[i];
      if (i + 1 < buckets.size()) merge_into(buckets[i / 2], buckets[i + 1]);
    }
    buckets.resize((buckets.size() + 1) / 2);
    series.windows_per_bucket *= 2;
  }
}

}  // namespace footfall
