#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "memory/core/config.h"
#include "memory/core/epochs.h"

namespace footfall {

// Counts of visits, indexed by outcome (see VisitOutcomes::misses) and then by 0 for reads or 1 for
// writes.
struct Outcomes : std::array<std::array<uint64_t, 2>, 2 * VisitOutcomes::kTlbMiss> {
  // A `level` equal to the number of caches selects the TLB.
  uint64_t misses(const MemoryConfig& config, size_t level, bool writes) const;
};

// Counts each region's misses, stall and footprint from a RegionTracker's marks. Images are
// independent.
class RegionMisses {
 public:
  struct Region {
    Outcomes outcomes{};
    uint64_t footprint_lines = 0;  // summed over the images
    uint64_t stall_ns = 0;
  };

  explicit RegionMisses(const MemoryConfig& config);
  ~RegionMisses();

  void add(const EpochBatch& batch, const VisitOutcomes& outcomes, const BatchStalls& stalls);

  // Indexed by region number.
  const std::vector<Region>& regions() const { return regions_; }
  // The outcomes of the thread that had the latest kRead mark, counted from its first mark.
  const Outcomes& last_read() const { return last_read_; }

 private:
  struct Image;
  struct Thread;
  struct FirstTouch;

  void add_epoch(const Epoch& epoch, const Visits& visits, const uint8_t* outcomes,
                 const VisitStall* stalls, Thread& thread);
  void apply_mark(const Mark& mark, Image& image, Thread& thread);
  void end_image(const Image& image, std::span<const SiteStall> stalls);
  void count(Thread& thread, const FirstTouch& touch);
  void count_held(Thread& thread, uint64_t touches_left);

  bool has_stalls_;
  size_t touches_per_pointer_;  // cache lines that an aligned pointer covers
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  std::vector<Region> regions_;
  Outcomes last_read_{};
};

}  // namespace footfall
