// Gives each access the site that stands for its instruction on the object that it touches. Every
// later count by site is then a count by object too, at no further cost.
//
// Most sites stay within one array, variable or stack. Each remembers that range, so that one
// comparison settles most accesses; only the others, mostly those to small heap blocks, are looked
// up.
#pragma once

#include <vector>

#include "base/zeroed_array.h"
#include "memory/objects/object_tracker.h"

namespace footfall {

// For one image.
class SiteRefiner {
 public:
  static constexpr size_t kMostAccesses = 2048;

  SiteRefiner(Catalog& catalog, ObjectTracker& objects)
      : catalog_(catalog), objects_(objects), map_(objects.map()) {}

  // Before any access of the site.
  void expect(SiteId site) { known_.grow(site + size_t{1}); }

  void refine(std::span<const uint64_t> addresses, const SiteId* plain, SiteId* sites);

 private:
  struct Known {
    uint64_t start;
    uint32_t bytes;  // 0 if no range is known
    SiteId refined;
  };
  struct Recent {
    uint64_t key = UINT64_MAX;
    SiteId refined = 0;
  };
  static constexpr size_t kRecentPairs = 1 << 14;

  SiteId refined(SiteId site, ObjectId object);
  bool learn_range(SiteId site, uint64_t address);
  void forget_ranges(uint64_t start, uint64_t end);

  Catalog& catalog_;
  const ObjectTracker& objects_;
  ObjectMap& map_;
  ZeroedArray<Known> known_;  // by site
  std::vector<SiteId> sites_with_ranges_;
  std::vector<Recent> recent_{kRecentPairs};
  size_t lookups_ = 0;  // since a range was last learnt
  size_t pause_ = 0;
};

}  // namespace footfall
