#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "memory/core/epochs.h"
#include "memory/time/code_speeds.h"
#include "memory/time/core_model.h"
#include "memory/time/pace_meter.h"

namespace footfall {

// Gives each miss a stall, from what the caches have told of it. Process images are independent.
class TimeAnalysis {
 public:
  TimeAnalysis(const MemoryConfig& config, const Catalog& catalog);
  ~TimeAnalysis();

  void add(const EpochBatch& batch, const VisitReuses& reuses, const VisitOutcomes& outcomes,
           BatchStalls& out);

  const PaceMeter& pace() const { return pace_; }
  // How many times over the uncounted misses would have filled the last cache but one. Any thread
  // may call this.
  double cache_fills() const { return static_cast<double>(warming_misses_) / own_lines_; }

  // Call this after every image has ended.
  FunctionSpeeds put_counts(CountTable& sites, CountTable& paths);

 private:
  struct Image;
  struct Thread;
  struct Columns;

  // What a miss costs by itself, for one supplier, write-back and pattern.
  struct Price {
    float transfer_ns = 0;
    float latency_ns = 0;  // It is 0 in a stream.
    uint32_t kind = 0;     // 1 in a stream, and otherwise 0
    uint32_t queue = 0;    // Misses of one queue overlap: 0 for streams, or 1 plus the supplier.
  };

  void fill_prices(const MemoryConfig& config);
  void add_epoch(Image& image, const Epoch& epoch, const Columns& columns);
  std::pair<uint32_t, uint32_t> levels_of(uint32_t missed, uint32_t effects,
                                          uint32_t distance) const;
  uint32_t first_price_of(uint32_t level, uint32_t written) const;
  size_t pattern_of(uint64_t stride, const uint16_t& writes) const;
  float add_walk(bool is_from_memory, SampledMiss& miss) const;
  void add_any_miss(Image& image, Thread& thread, const Epoch& epoch, const Columns& columns,
                    size_t k);
  void add_mostly_plain(Image& image, Thread& thread, const Epoch& epoch, const Columns& columns);
  float fault_ns(const Image& image, const Visits& visits, size_t k) const;
  void take_sample(Image& image, const CodeSample& sample);
  void take_probe(Image& image, const CodeSample& sample);
  std::vector<SiteStall> end_image(Image& image);
  void add_to_paths(const Image& image, std::span<const SiteStall> stalls);

  const Catalog& catalog_;
  MachineCosts costs_;  // by level
  CoreModel core_;
  uint32_t levels_;
  unsigned line_shift_;
  unsigned page_shift_;  // log2 of the lines in 4 KiB
  uint64_t longest_stride_;
  unsigned largest_fault_bits_;  // A page of a size that the user has chosen is not really cleared.
  uint32_t usable_lines_;
  // By supplier, the level that takes a write-back, and pattern. A pattern is 0 for scattered
  // misses; then comes each stride of a stream; and then crowded reads and crowded writes.
  std::vector<Price> prices_;
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  CountTable sites_;
  std::vector<uint64_t> path_stalls_;
  FunctionSpeeds speeds_;
  PaceMeter pace_;
  uint32_t own_levels_;  // up to the last cache but one
  double own_lines_;     // of that cache
  std::atomic<uint64_t> warming_misses_ = 0;
};

}  // namespace footfall
