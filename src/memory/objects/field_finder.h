#pragma once

#include "memory/objects/object_tracker.h"
#include "model/owner_finder.h"

namespace footfall {

// Refines the site of an access to an object with fields, by the fields that it overlaps.
class FieldFinder {
 public:
  FieldFinder(Catalog& catalog, const Objects& objects) : catalog_(catalog), objects_(objects) {}

  // `whole` must have its object. `distance` is that of the access from the start of an element.
  Refinement refine(SiteId whole, uint64_t distance, bool is_later);

 private:
  // What the last access of a site has overlapped.
  struct Last {
    Refinement refined;
    bool is_later;
  };

  Refinement find(SiteId whole, uint64_t distance, bool is_later);

  Catalog& catalog_;
  const Objects& objects_;
  boost::unordered_flat_map<SiteId, Last> last_;
  boost::unordered_flat_map<uint64_t, SiteId> refined_;
};

}  // namespace footfall
