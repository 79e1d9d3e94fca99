// What `trace` and `timeseries` print by default.
#pragma once

#include <algorithm>
#include <set>

#include "model/accesses.h"
#include "model/windows.h"

namespace footfall {

struct TimeRange {
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;

  void add(uint64_t time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
  void add(const AccessBatch& batch);
};

struct TraceSummary {
  uint64_t reads = 0;
  uint64_t writes = 0;
  std::set<ThreadId> threads;
  uint64_t unique_addresses = 0;  // summed over the address spaces
  TimeRange times;
};

class TraceSummariser final : public AccessConsumer {
 public:
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // The summary is complete after every image has finished.
  const TraceSummary& summary() const { return summary_; }

 private:
  TraceSummary summary_;
};

struct SeriesSummary final : WindowSink {
  void accept(const Window& window) override;
  void finish(const SeriesInfo& final_info) override { info = final_info; }

  SeriesInfo info;
  uint64_t windows = 0;
  std::set<ThreadId> threads;
  uint64_t reads = 0;
  uint64_t writes = 0;
  SizeCounts read_sizes{};
  SizeCounts write_sizes{};
  uint64_t sum_exact = 0;
  uint64_t max_exact = 0;
  double sum_estimated = 0;
  double max_estimated = 0;
  TimeRange times;
};

}  // namespace footfall
