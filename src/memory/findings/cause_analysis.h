#pragma once

#include <map>

#include "memory/core/config.h"
#include "memory/core/flat_map.h"
#include "memory/findings/cache_line_copies.h"
#include "memory/findings/heat_map.h"
#include "memory/findings/process_counts.h"

namespace footfall {

// The results of the cause analysis, other than its columns in the count tables. A vector that is
// indexed by id may be too short for the highest ids.
struct CauseCounts {
  std::vector<Steps> steps;  // by site: the largest sample that any image has
  std::vector<ObjectCounts> objects;
  std::vector<ProcessCounts> processes;  // the processes that may have a fault, unordered
  std::map<Place, SpinCounts> spinning;
  HeatGrid heat;
  uint32_t heat_image = 0;
  uint64_t heat_touches = 0;
};

// Combines each touch's cache outcome and reuse distance with its site, object and call path.
// Different process images can be analysed in parallel.
class CauseAnalysis {
 public:
  CauseAnalysis(const MemoryConfig& config, const Catalog& catalog);
  ~CauseAnalysis();

  // Call this after the cache simulation and the locality analyses have processed the parcel.
  void fold(TouchParcel& parcel);

  // Call this after every image has ended.
  CauseCounts put_counts(CountTable& sites, CountTable& paths);

 private:
  struct Image;
  struct Run;
  struct Group;
  // Holds four levels, one in each vector lane. The TLB takes the lane after the last cache.
  struct alignas(32) Lanes : std::array<uint64_t, 4> {};
  struct Causes {
    Lanes all{};
    Lanes cold{};
    Lanes conflict{};
    Lanes sharp_conflict{};  // conflicts that an ideal cache of half the size would avoid

    static constexpr std::array<std::pair<Metric, Lanes Causes::*>, 3> kColumns = {
        {{Metric("cold_misses"), &Causes::cold},
         {Metric("conflict_misses"), &Causes::conflict},
         {Metric("sharp_conflict_misses"), &Causes::sharp_conflict}}};

    void add(const Causes& more);
  };

  template <class T>
  using Column = std::array<T, kMaxRunTouches + 1>;

  void add_run(const Run& run);
  void list_misses(const Run& run);
  void add_causes(const Run& run, size_t group);
  void follow_cache_lines(const Run& run);
  void credit_line_use(const Run& run);
  void add_to_objects(const Run& run);
  std::vector<SiteCounts> add_up_sites(const Image& image);
  void end_image(uint32_t number, Image& image);

  MemoryConfig config_;
  const Catalog& catalog_;
  std::vector<Group> groups_;
  std::vector<ObjectId> objects_;     // by site
  std::vector<Causes> site_causes_;   // one for each site and group of levels
  std::vector<Lanes> path_misses_;    // one for each path and group of levels
  std::vector<uint64_t> used_parts_;  // by site
  CauseCounts counts_;
  std::map<uint32_t, std::unique_ptr<Image>> images_;

  // Scratch space for the current run. These are the positions of the touches that missed a cache
  // or the TLB, and of those that missed the first-level cache.
  std::span<const uint16_t> events_;
  std::span<const uint16_t> misses_;
  Column<uint16_t> event_buffer_{};
  Column<uint16_t> miss_buffer_{};
  // For each touch that missed: its site's row in the image's counts, and its cache line's state.
  Column<uint32_t> rows_{};
  Column<CacheLineCopy*> copies_{};
  // For each touch: 1 + the position of the previous touch of the same copy of its cache line.
  Column<uint16_t> earlier_{};
  // For each touch: whether its object differs from that of the previous touch of the copy.
  Column<uint8_t> is_new_owner_{};
  // At 1 + each touch's position: its object, and the parts of the copy that the run has used.
  Column<ObjectId> owners_{};
  Column<uint64_t> used_{};
};

}  // namespace footfall
