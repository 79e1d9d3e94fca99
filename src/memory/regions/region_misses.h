#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "memory/core/config.h"
#include "memory/core/touches.h"

namespace footfall {

// Touches by their outcome (RunDetails), and then by whether they write.
struct Outcomes : std::array<std::array<uint64_t, 2>, 2 * RunDetails::kTlbMiss> {
  // After the last cache's level comes the TLB's.
  uint64_t misses(const MemoryConfig& config, size_t level, bool writes) const;
};

// The misses and footprints of regions, from the marks of a RegionTracker. It splits by image.
class RegionMisses {
 public:
  struct Region {
    Outcomes outcomes{};
    uint64_t footprint_lines = 0;  // summed over the images
  };

  explicit RegionMisses(const MemoryConfig& config);
  ~RegionMisses();

  // Once the caches have had it.
  void fold(const TouchParcel& parcel);

  // By their numbers.
  const std::vector<Region>& regions() const { return regions_; }
  // Those of the thread that last had a kRead mark, since its first mark.
  const Outcomes& last_read() const { return last_read_; }

 private:
  struct Image;
  struct Thread;
  struct Touch;

  void add_run(const TouchParcel& parcel, const TouchParcel::Piece& piece, Thread& thread);
  void follow(const Mark& mark, Image& image, Thread& thread);
  void add_line(Thread& thread, uint64_t line);
  void release(Thread& thread, size_t touches);

  size_t touches_each_;  // of an aligned pointer
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  std::vector<Region> regions_;
  Outcomes last_read_{};
};

}  // namespace footfall
