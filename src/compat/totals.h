#pragma once

#include <optional>

#include "compat/summaries.h"

namespace footfall {

// A whole run in a few numbers, summed over its images.
struct RunTotals {
  struct Direction {
    uint64_t accesses = 0;
    SizeCounts sizes{};
    std::optional<uint32_t> commonest_size;  // the smallest, if several are tied
    uint64_t touches = 0;  // one per cache line that an access overlaps; 0 for a time series
  };

  std::string name;  // of the program or the trace
  Direction reads;
  Direction writes;
  size_t images = 0;  // that made any access
  bool has_sizes = true;
  uint32_t cache_line_bytes = 0;
  std::optional<uint64_t> footprint_lines;
  double estimated_footprint_lines = 0;
  std::optional<uint64_t> microseconds;  // from the first access to the last
};

class TotalsCounter final : public AccessConsumer {
 public:
  // Without `hll_bits`, the footprint is not estimated.
  TotalsCounter(const Catalog& catalog, uint32_t cache_line_bytes,
                std::optional<unsigned> hll_bits);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Call this after every image has finished.
  RunTotals totals() const;

 private:
  class Sink;

  SiteSizes sizes_;
  std::optional<unsigned> hll_bits_;
  RunTotals totals_;
  std::array<std::vector<uint64_t>, 2> by_size_;  // of reads, and of writes
  std::array<uint64_t, 2> touches_{};             // likewise
  TimeRange times_;
  bool has_clock_ = true;
  uint64_t largest_image_ = 0;  // in accesses; that image's command names the run
};

// The result has no footprint, since windows do not tell how many cache lines the run touched.
RunTotals totals_of(const SeriesSummary& series);

}  // namespace footfall
