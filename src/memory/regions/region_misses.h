#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "memory/core/config.h"
#include "memory/core/touches.h"

namespace footfall {

// Counts of touches, indexed by outcome (see RunDetails) and then by 0 for reads or 1 for writes.
struct Outcomes : std::array<std::array<uint64_t, 2>, 2 * RunDetails::kTlbMiss> {
  // A `level` equal to the number of caches selects the TLB.
  uint64_t misses(const MemoryConfig& config, size_t level, bool writes) const;
};

// Counts each region's misses and footprint from a RegionTracker's marks. Images are independent.
class RegionMisses {
 public:
  struct Region {
    Outcomes outcomes{};
    uint64_t footprint_lines = 0;  // summed over the images
  };

  explicit RegionMisses(const MemoryConfig& config);
  ~RegionMisses();

  // `parcel` must already have been through CacheAnalysis, which fills in its outcomes.
  void fold(const TouchParcel& parcel);

  // Indexed by region number.
  const std::vector<Region>& regions() const { return regions_; }
  // The outcomes of the thread that had the latest kRead mark, counted from its first mark.
  const Outcomes& last_read() const { return last_read_; }

 private:
  struct Image;
  struct Thread;
  struct Touch;

  void add_run(const TouchParcel& parcel, const TouchParcel::Piece& piece, Thread& thread);
  void apply_mark(const Mark& mark, Image& image, Thread& thread);
  void add_to_footprints(Thread& thread, uint64_t line);
  void count_held(Thread& thread, size_t touches);

  size_t touches_per_pointer_;  // cache lines that an aligned pointer covers
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  std::vector<Region> regions_;
  Outcomes last_read_{};
};

}  // namespace footfall
