// Gives each access the site that stands for its instruction on the object that it touches. Every
// later count by site is then a count by object too, at no further cost.
//
// Most sites stay within one array, variable or stack. Each site caches that range, so one
// comparison settles most accesses. Only the rest, mostly to small heap blocks, need a lookup.
#pragma once

#include <vector>

#include "base/zeroed_array.h"
#include "memory/objects/object_tracker.h"

namespace footfall {

// Each process image has its own refiner.
class SiteRefiner {
 public:
  static constexpr size_t kMostAccesses = 2048;

  SiteRefiner(Catalog& catalog, ObjectTracker& objects)
      : catalog_(catalog), objects_(objects), map_(objects.map()) {}

  // Call this before refining any access of the site.
  void expect(SiteId site) { ranges_.grow(site + size_t{1}); }

  void refine(std::span<const uint64_t> addresses, const SiteId* plain, SiteId* sites);

 private:
  struct CachedRange {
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
  ZeroedArray<CachedRange> ranges_;  // by site
  std::vector<SiteId> sites_with_ranges_;
  std::vector<Recent> recent_{kRecentPairs};
  size_t lookups_ = 0;  // since the last attempt to find a range
  size_t backoff_ = 0;
};

}  // namespace footfall
