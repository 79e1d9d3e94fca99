#pragma once

#include <map>
#include <memory>

#include "memory/core/config.h"
#include "memory/core/counts.h"
#include "memory/locality/short_reuses.h"

namespace footfall {

// Computes footprint, reuse distance and working set, which share the lookup of when a cache line
// was last touched. An image's tables are freed when it ends.
class LocalityAnalysis {
 public:
  explicit LocalityAnalysis(const MemoryConfig& config);
  ~LocalityAnalysis();

  void measure(const EpochBatch& batch, const ShortReuses& short_reuses, VisitReuses& out);

  LocalityCounts take_counts() { return std::move(counts_); }

 private:
  struct Image;

  void add_epoch(const EpochBatch& batch, const Epoch& epoch, const ShortReuses& short_reuses,
                 VisitReuses& out);
  void end_thread(const ThreadEnd& end);

  bool estimates_;
  uint32_t private_lines_ = 0;  // size of the largest private cache; 0 without causes
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  LocalityCounts counts_;
};

}  // namespace footfall
