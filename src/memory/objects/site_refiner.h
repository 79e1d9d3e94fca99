// Gives each access the site that stands for its instruction on the object and the fields that it
// touches. Every later count by site is then a count by those too, at no further cost.
//
// Most sites stay within one array, variable or stack. Each site caches that range, so one
// comparison settles most accesses. Only the rest, mostly to small heap blocks, need a lookup.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/objects/field_finder.h"

namespace footfall {

// Each process image has its own refiner.
class SiteRefiner {
 public:
  SiteRefiner(Catalog& catalog, ObjectTracker& objects)
      : catalog_(catalog), objects_(objects), map_(objects.map()), fields_(catalog, objects) {}

  // Call this before refining any access of the site.
  void expect(SiteId site) {
    ranges_.grow(site + size_t{1});
    periods_.grow(site + size_t{1});
  }

  void note_thread_switch() { ++turn_; }

  // Replaces the site of each access.
  void refine(std::span<const uint64_t> addresses, SiteId* sites);

 private:
  // With this flag, a refined site also depends on where in an element the access is.
  static constexpr SiteId kByField = 1U << 31;

  struct CachedRange {
    uint64_t start;
    uint32_t bytes;  // 0 if no range is known
    SiteId refined;
  };
  // An entry of a direct-mapped cache in front of refined_.
  struct Recent {
    uint64_t key;
    SiteId refined;
    uint16_t samples;  // of its lookups
    uint16_t turn;     // at the last of those
  };

  void fill(Recent& recent, SiteId site, ObjectId object);
  void learn_range(Recent& recent, SiteId site, SiteId refined, uint64_t address);
  void forget_ranges(uint64_t start, uint64_t end);

  Catalog& catalog_;
  ObjectTracker& objects_;
  ObjectMap& map_;
  FieldFinder fields_;
  uint64_t late_types_ = 0;
  ZeroedArray<CachedRange> ranges_;           // by site
  ZeroedArray<FieldFinder::Period> periods_;  // likewise
  std::vector<SiteId> sites_with_ranges_;
  boost::unordered_flat_map<uint64_t, SiteId> refined_;
  size_t lookups_to_sample_ = 1;
  uint16_t turn_ = 0;
  ZeroedArray<Recent> recent_{1 << 14};
};

}  // namespace footfall
