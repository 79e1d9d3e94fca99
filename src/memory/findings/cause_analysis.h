#pragma once

#include <map>

#include "memory/core/config.h"
#include "memory/core/flat_map.h"
#include "memory/findings/cache_line_copies.h"
#include "memory/findings/heat_map.h"
#include "memory/findings/process_counts.h"

namespace footfall {

// What the cause analysis has found beside its columns of the count tables. A list by id may stop
// short of the last ids.
struct CauseCounts {
  std::vector<Steps> steps;  // by site: the largest sample that any image has
  std::vector<ObjectCounts> objects;
  std::vector<ProcessCounts> processes;  // those that may have a fault, in no order
  HeatGrid heat;
  uint32_t heat_image = 0;
  uint64_t heat_touches = 0;
};

// Joins what the caches and the reuse stack have said of each touch with whose it is. It splits by
// image.
class CauseAnalysis {
 public:
  CauseAnalysis(const MemoryConfig& config, const Catalog& catalog);
  ~CauseAnalysis();

  // Once the caches and the locality analyses have had it.
  void fold(TouchParcel& parcel);

  // Call it once every image has ended.
  CauseCounts put_counts(CountTable& sites, CountTable& paths);

 private:
  struct Image;
  struct Run;
  struct Group;
  // Four levels, one in each lane. After the last cache comes the TLB.
  struct alignas(32) Lanes : std::array<uint64_t, 4> {};
  struct Causes {
    Lanes all{};
    Lanes cold{};
    Lanes conflict{};
    Lanes sharp_conflict{};  // those that an ideal cache of half the size would not have had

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
  void follow_lines(const Run& run);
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

  // Of the run that is being added: the touches that missed anything, and those that missed the
  // first cache;
  std::span<const uint16_t> events_;
  std::span<const uint16_t> misses_;
  Column<uint16_t> event_room_{};
  Column<uint16_t> miss_room_{};
  // for each of those touches, its site's row in the image's counts;
  Column<uint32_t> rows_{};
  Column<CacheLineCopy*> copies_{};
  // for each touch, the one before it on the same copy of its line, plus 1;
  Column<uint16_t> earlier_{};
  // whether each touch's object is another than the last on its copy of the line;
  Column<uint8_t> is_new_owner_{};
  // and from position 1, that object and the parts of the copy that the run has used so far.
  Column<ObjectId> owners_{};
  Column<uint64_t> used_{};
};

}  // namespace footfall
