#pragma once

#include <map>
#include <memory>
#include <vector>

#include "memory/cache/cache.h"
#include "memory/cache/repeat_filter.h"
#include "memory/cache/run_condenser.h"
#include "memory/core/config.h"
#include "memory/core/counts.h"
#include "memory/core/touches.h"

namespace footfall {

// Simulates every thread's caches and TLB. Private caches are freed when their thread ends, and
// shared caches when their image ends.
class CacheAnalysis {
 public:
  explicit CacheAnalysis(const MemoryConfig& config);
  ~CacheAnalysis();

  void fold(TouchParcel& parcel);

  void put_counts(MemoryCounts& out);

 private:
  struct Level;
  struct Thread;
  struct LevelCounts {
    std::vector<uint64_t> misses;  // by site
    uint64_t writebacks = 0;
  };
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
  std::vector<LevelCounts> levels_;
  LevelCounts tlb_;
};

}  // namespace footfall
