#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "memory/cache/hierarchy.h"
#include "memory/cache/presumed_distances.h"
#include "memory/core/counts.h"

namespace footfall {

// Takes each image's epochs through its hierarchy, and counts what that tells of. Private caches
// are freed when their thread ends, and shared caches when their image ends.
class CacheAnalysis : private HierarchyListener {
 public:
  explicit CacheAnalysis(const MemoryConfig& config);

  void simulate(const EpochBatch& batch, const VisitReuses& reuses, VisitOutcomes& outcomes);

  // How many page faults have been counted because they were due. Any thread may call this.
  uint64_t due_faults_met() const { return due_faults_met_; }
  // As in PresumedDistances, for the latest epoch. Any thread may call these too.
  double survey_progress() const { return survey_progress_; }
  double survey_need() const { return survey_need_; }

  void put_counts(MemoryCounts& out);

 private:
  void hear(const Epoch& epoch, const Visits& visits, std::span<const CacheEvent> events) override;

  void presume(const Epoch& epoch, const Visits& visits, const uint32_t* distances);
  void correct(const Epoch& epoch, size_t visit, SiteId site, uint32_t distance,
               const Presumption& guess);
  void presume_writeback(const Epoch& epoch, size_t visit, bool writes,
                         PresumedDistances& presumed);
  bool counts_fault(const Epoch& epoch, unsigned page_shift);

  const MemoryConfig& config_;
  uint32_t usable_lines_;
  std::array<HierarchyListener*, 1> listeners_{this};
  std::map<uint32_t, Hierarchy> images_;
  std::map<uint32_t, PresumedDistances> presumed_;  // of each image that has had a gap
  std::map<uint32_t, ImageFaultsDue> due_faults_;   // of each image that has been told of any
  std::atomic<uint64_t> due_faults_met_ = 0;
  std::atomic<double> survey_progress_ = 0;
  std::atomic<double> survey_need_ = 0;
  VisitOutcomes* outcomes_ = nullptr;          // of the batch that is being simulated
  std::vector<std::vector<uint64_t>> misses_;  // by level and site, with the TLB as the last level
  std::vector<uint64_t> writebacks_;           // by level, likewise
  std::vector<uint64_t> page_faults_;          // by site
  std::vector<std::vector<uint64_t>> doubts_;  // by level and site
};

}  // namespace footfall
