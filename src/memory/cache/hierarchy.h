// The caches and TLBs of one process image. Nothing outside this folder knows how they replace
// lines: a listener hears of each miss, fill, eviction and invalidation.
#pragma once

#include <memory>
#include <vector>

#include "memory/cache/cache.h"
#include "memory/cache/page_table.h"
#include "memory/core/epochs.h"

namespace footfall {

class HierarchyListener {
 public:
  virtual ~HierarchyListener() = default;
  // Hears an epoch's events in several lists: the TLB's, each level's in order, and invalidations.
  // An event's origin is an index into `visits`.
  virtual void hear(const Epoch& epoch, const Visits& visits,
                    std::span<const CacheEvent> events) = 0;
  // Clean lines leave as often as lines come, so they are told of only if some listener asks.
  virtual bool wants_clean_evictions() const { return false; }
};

class Hierarchy {
 public:
  Hierarchy(const MemoryConfig& config, std::span<HierarchyListener* const> listeners);

  // `numbers` has the number of each visit's cache line, and `places` gets its entry in the first
  // level.
  void serve(const Epoch& epoch, const Visits& visits, const uint32_t* numbers, uint32_t* places);
  void follow(const PageChange& change);
  void end_thread(uint32_t thread);

  const PageTable& pages() const { return pages_; }

 private:
  // One thread's view of the hierarchy.
  struct Core {
    std::shared_ptr<FirstCache> first;
    std::vector<std::shared_ptr<Cache>> lower;
    std::unique_ptr<FirstCache> tlb;  // It is null in a core that is free.
  };

  CacheGeometry geometry_of(size_t level) const;
  uint32_t core_of(uint32_t thread);
  void fill_in(Core& core) const;
  void translate(const Epoch& epoch, const Visits& visits, Core& core);
  void keep_coherent(const Epoch& epoch, const Visits& visits, const uint32_t* numbers,
                     uint32_t core);
  void invalidate(Core& core, uint64_t line, uint32_t origin);
  void tell(const Epoch& epoch, const Visits& visits, std::span<const CacheEvent> events);

  const MemoryConfig& config_;
  std::span<HierarchyListener* const> listeners_;
  PageTable pages_;
  Core shared_;  // It has only the shared levels.
  std::vector<Core> cores_;
  std::vector<uint32_t> free_cores_;
  boost::unordered_flat_map<uint32_t, uint32_t> cores_by_thread_;
  uint32_t line_count_ = 0;
  // Which cores may hold each cache line, once there are two: 0 for none, an odd number for one
  // core, or else a bit for each of 31 groups of cores.
  ZeroedArray<uint32_t> holders_;
  std::vector<std::pair<uint32_t, uint32_t>>
      losers_;  // cores, each with a visit that takes its line
  std::vector<CacheEvent> invalidations_;
};

}  // namespace footfall
