#pragma once

#include "memory/objects/object_tracker.h"

namespace footfall {

// Refines the site of an access to an object with fields, by the fields that it overlaps.
class FieldFinder {
 public:
  // The addresses that have one refined site: those of a range that pass a test.
  struct Period {
    uint64_t reciprocal;  // of the size of an element, in units of 2^-64
    uint64_t limit;

    // The product is the offset within an element, as a fraction of its size.
    bool holds(uint32_t distance) const { return distance * reciprocal <= limit; }
  };

  FieldFinder(Catalog& catalog, ObjectTracker& objects)
      : catalog_(catalog), objects_(objects.objects()), elements_(objects.map().elements()) {}

  // Call this before asking about a site, which must have its object.
  void expect(SiteId whole);

  SiteId find(SiteId whole, ObjectId object, uint64_t address, const ObjectMap::Finder& owners) {
    uint64_t origin = owners.origin_in_small_block(address);
    if (origin == 0) origin = elements_.find(address, object).origin;
    if (origin == 0) return whole;
    Last& last = last_[whole];
    const uint32_t offset = last.offset_of(address - origin);
    const bool is_later = last.may_be_header && address - origin >= last.stride;
    if (offset - last.first_offset >= last.offsets || is_later != last.is_later) [[unlikely]] {
      update(last, whole, offset, is_later);
    }
    return last.refined;
  }

  // Call this after find(). It narrows a range around the address to a first address with the same
  // result, and to where the period tells the others.
  Period narrow(SiteId whole, uint64_t address, RangeMap::Range& range);

 private:
  // What the last access of a site has overlapped.
  struct Last {
    uint32_t stride;  // It is 0 unless the object is an array.
    uint32_t first_offset;
    uint32_t offsets;
    SiteId refined;
    bool may_be_header;
    bool is_later;

    uint32_t offset_of(uint64_t distance) const {
      return stride == 0         ? std::min<uint64_t>(distance, kMaxTypeBytes)
             : distance < stride ? distance
                                 : distance % stride;
    }
  };

  void update(Last& last, SiteId whole, uint32_t offset, bool is_later);

  Catalog& catalog_;
  const Objects& objects_;
  ElementRanges& elements_;
  ZeroedArray<Last> last_;  // by site
  boost::unordered_flat_map<uint64_t, SiteId> refined_;
};

}  // namespace footfall
