#pragma once

#include <optional>

#include "compat/summaries.h"

namespace footfall {

// A whole run in a few numbers, summed over its images.
struct RunTotals {
  struct Direction {
    uint64_t accesses = 0;
    SizeCounts sizes{};
    std::optional<uint32_t> commonest_size;  // the smallest, of several
    uint64_t touches = 0;  // one for each line that an access overlaps; a time series has none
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
  // With no `hll_bits` it makes no estimate.
  TotalsCounter(const Catalog& catalog, uint32_t cache_line_bytes,
                std::optional<unsigned> hll_bits);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Once every image has finished.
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
  uint64_t largest_image_ = 0;  // in accesses; it names the run
};

// Windows do not tell how many lines the whole run touched.
RunTotals totals_of(const SeriesSummary& series);

}  // namespace footfall
