#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analysis/memory/cache.h"
#include "analysis/memory/config.h"
#include "analysis/memory/repeat_filter.h"
#include "analysis/memory/run_condenser.h"
#include "analysis/memory/touches.h"

namespace footfall {

struct MissCounts {
  std::vector<uint64_t> by_site;  // may stop short of the last sites
  uint64_t writebacks = 0;
};

// The cache hierarchy and the TLB of every thread. A thread's caches are freed when it ends, and
// the shared ones when its image does.
class CacheAnalysis {
 public:
  explicit CacheAnalysis(const MemoryConfig& config);
  ~CacheAnalysis();

  void fold(TouchParcel& parcel);

  const std::vector<MissCounts>& levels() const { return levels_; }
  const MissCounts& tlb() const { return tlb_; }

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
