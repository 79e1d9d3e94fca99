#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/objects/field_finder.h"
#include "model/owner_finder.h"

namespace footfall {

// Refines sites by the objects of one process image, and by their fields.
class SiteRefiner final : public OwnerFinder {
 public:
  SiteRefiner(Catalog& catalog, const ObjectTracker& objects)
      : catalog_(catalog),
        objects_(objects),
        map_(objects_.map()),
        owners_(map_.finder()),
        fields_(catalog, objects.objects()) {}

  ObjectTracker& tracker() { return objects_; }
  const ObjectTracker& tracker() const { return objects_; }

  std::shared_ptr<OwnerFinder> forked() const override {
    return std::make_shared<SiteRefiner>(catalog_, objects_);
  }
  std::span<const Change> follow(const OwnerEvent& event) override;
  void prefetch(std::span<const uint64_t> addresses) const override {
    for (const uint64_t address : addresses) owners_.prefetch(address);
  }
  OwnedRange range_at(uint64_t address) override;
  OwnedRange steady_range_at(uint64_t address) override;
  Refinement refine(SiteId plain, Owner owner, uint64_t distance) override;

 private:
  // An entry of a direct-mapped cache in front of refined_.
  struct Recent {
    uint64_t key;
    SiteId site;
    ObjectId object;
  };

  OwnedRange narrow_by_type(RangeMap::Range range, uint64_t address, uint64_t origin);
  void fill(Recent& recent, SiteId site, ObjectId object);

  Catalog& catalog_;
  ObjectTracker objects_;
  ObjectMap& map_;
  ObjectMap::Finder owners_;
  FieldFinder fields_;
  uint64_t late_types_ = 0;
  boost::unordered_flat_map<uint64_t, SiteId> refined_;
  ZeroedArray<Recent> recent_{1 << 12};
};

}  // namespace footfall
