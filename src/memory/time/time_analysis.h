#pragma once

#include <map>
#include <memory>

#include "memory/core/epochs.h"
#include "memory/time/code_speeds.h"
#include "memory/time/core_model.h"

namespace footfall {

// Gives each miss a stall, from what the caches have told of it. Process images are independent.
class TimeAnalysis {
 public:
  TimeAnalysis(const MemoryConfig& config, const Catalog& catalog);
  ~TimeAnalysis();

  void add(const EpochBatch& batch, const VisitReuses& reuses, const VisitOutcomes& outcomes,
           BatchStalls& out);

  // Call this after every image has ended.
  FunctionSpeeds put_counts(CountTable& sites, CountTable& paths);

 private:
  struct Image;
  struct Thread;
  struct Columns;

  // As in LevelCosts, for the lines that are simulated. The latency is that beyond a hit's.
  struct Supplier {
    float latency_ns = 0;
    float scattered_ns = 0;
    float stream_ns = 0;
    float writeback_ns = 0;
  };

  void add_epoch(Image& image, const Epoch& epoch, Columns columns);
  template <bool IsPlain>
  void add_miss(Image& image, Thread& thread, const Epoch& epoch, const Columns& columns, size_t k);
  float fault_ns(const Image& image, const Visit& visit) const;
  void take_sample(Image& image, const CodeSample& sample);
  std::vector<SiteStall> end_image(Image& image);
  void add_to_paths(const Image& image, std::span<const SiteStall> stalls);

  const Catalog& catalog_;
  MachineCosts costs_;  // by level
  CoreModel core_;
  size_t levels_;
  unsigned line_shift_;
  unsigned page_shift_;  // log2 of the lines in 4 KiB
  uint64_t longest_stride_;
  unsigned largest_fault_bits_;  // A page of a size that the user has chosen is not really cleared.
  uint32_t usable_lines_;        // A line that is reused from further away comes from memory.
  std::array<Supplier, MemoryConfig::kMaxLevels + 1> suppliers_{};
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  CountTable sites_;
  std::vector<uint64_t> path_stalls_;
  FunctionSpeeds speeds_;
};

}  // namespace footfall
