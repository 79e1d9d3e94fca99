#pragma once

#include <map>
#include <vector>

#include "memory/cache/hierarchy.h"
#include "memory/core/counts.h"

namespace footfall {

// Takes each image's epochs through its hierarchy, and counts what that tells of. Private caches
// are freed when their thread ends, and shared caches when their image ends.
class CacheAnalysis : private HierarchyListener {
 public:
  explicit CacheAnalysis(const MemoryConfig& config);

  void simulate(const EpochBatch& batch, const VisitReuses& reuses, VisitOutcomes& outcomes);

  void put_counts(MemoryCounts& out);

 private:
  void hear(const Epoch& epoch, const Visits& visits, std::span<const CacheEvent> events) override;

  bool is_presumed_hit(const Epoch& epoch, const Visits& visits, size_t origin) const;

  const MemoryConfig& config_;
  std::array<HierarchyListener*, 1> listeners_{this};
  std::map<uint32_t, Hierarchy> images_;
  std::map<uint32_t, uint64_t> resident_lines_;  // of each image that has had a gap
  const VisitReuses* reuses_ = nullptr;
  VisitOutcomes* outcomes_ = nullptr;          // of the batch that is being simulated
  std::vector<std::vector<uint64_t>> misses_;  // by level and site, with the TLB as the last level
  std::vector<uint64_t> writebacks_;           // by level, likewise
  std::vector<uint64_t> page_faults_;          // by site
};

}  // namespace footfall
