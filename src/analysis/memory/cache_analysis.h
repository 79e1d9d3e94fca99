#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analysis/memory/cache.h"
#include "analysis/memory/config.h"
#include "analysis/memory/counts.h"
#include "analysis/memory/repeat_filter.h"
#include "analysis/memory/run_condenser.h"
#include "analysis/memory/touches.h"

namespace footfall {

// The cache hierarchy and the TLB of every thread. A thread's caches are freed when it ends, and
// the shared ones when its image does.
class CacheAnalysis {
 public:
  explicit CacheAnalysis(const MemoryConfig& config);
  ~CacheAnalysis();

  void fold(TouchParcel& parcel);

  CacheCounts take_counts() { return {std::move(levels_), std::move(tlb_)}; }

 private:
  struct Level;
  struct Thread;
  using Levels = std::vector<std::shared_ptr<Level>>;

  Thread& thread_of(const TouchParcel::Piece& piece);
  void simulate(TouchParcel& parcel, const TouchParcel::Piece& piece);

  MemoryConfig config_;
  RunCondenser condenser_;
  RepeatFilter filter_;
  std::map<uint32_t, Levels> shared_;  // by image; null at private levels
  std::map<uint32_t, std::unique_ptr<Thread>> threads_;
  std::vector<CacheRequest> requests_;
  std::vector<CacheRequest> results_;
  std::vector<MissCounts> levels_;
  MissCounts tlb_;
};

}  // namespace footfall
