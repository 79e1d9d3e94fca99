#include "memory/objects/site_refiner.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

constexpr size_t kRecentForEachPair = 4;

// It is never 0, which stands for an empty entry.
uint64_t key_of(SiteId site, ObjectId object) { return (uint64_t{object} << 32) + site + 1; }

}  // namespace

// `origin` is that of a small block, or else 0.
OwnedRange SiteRefiner::narrow_by_type(RangeMap::Range range, uint64_t address, uint64_t origin) {
  constexpr uint64_t kReach = 1 << 30;
  const auto narrow = [&](uint64_t start, uint64_t end) {
    range.start = std::max(range.start, start);
    range.end = std::min(range.end, end);
  };
  if (origin == 0) {
    const ElementRanges::Stretch& stretch = map_.elements().find(address, range.owner);
    narrow(stretch.start, stretch.start + stretch.bytes);
    origin = stretch.origin;
  }
  const ObjectType& object = objects_.objects().type(range.owner);
  const uint64_t stride = object.type.size;
  Owner::Part part = origin != 0 ? Owner::kElements : Owner::kUntyped;
  if (origin != 0 && object.may_be_header) {
    if (address - origin >= stride) part = Owner::kLaterElements;
    part == Owner::kElements ? narrow(0, origin + stride) : narrow(origin + stride, UINT64_MAX);
  }
  if (origin != 0 && object.is_array && range.end - origin > 2 * kReach) {
    narrow(address - std::min(address, kReach), address + std::min(~address, kReach));
    origin += (range.start - origin) / stride * stride;
  }
  return {range.start, range.end - range.start, origin, Owner::of(range.owner, part)};
}

OwnedRange SiteRefiner::range_at(uint64_t address) {
  const RangeMap::Range run = owners_.run_at(address);
  if (objects_.objects().has_fields(run.owner))
    return narrow_by_type(run, address, owners_.origin_in_small_block(address));
  return {run.start, run.end - run.start, 0, Owner::of(run.owner, Owner::kUntyped)};
}

OwnedRange SiteRefiner::steady_range_at(uint64_t address) {
  const RangeMap::Range range = map_.steady_range_at(address);
  if (address < range.start || address >= range.end) return {};
  if (objects_.objects().has_fields(range.owner)) return narrow_by_type(range, address, 0);
  return {range.start, range.end - range.start, 0, Owner::of(range.owner, Owner::kUntyped)};
}

[[gnu::noinline]] void SiteRefiner::fill(Recent& recent, SiteId site, ObjectId object) {
  auto found = refined_.find(key_of(site, object));
  if (found == refined_.end()) {
    Site refined = catalog_.site(site);
    refined.object = objects_.part_used_by(refined, object);
    refined.module_start = objects_.module_start(catalog_.function(refined.place.function).module,
                                                 refined.instruction_address);
    found = refined_.emplace(key_of(site, object), catalog_.intern(refined, is_write(site))).first;
  }
  recent = {found->first, found->second, catalog_.site(found->second).object};
}

Refinement SiteRefiner::refine(SiteId plain, Owner owner, uint64_t distance) {
  if (refined_.size() * kRecentForEachPair > recent_.size()) recent_.grow(2 * recent_.size());
  const ObjectId object = owner.object();
  // Neighbouring sites on one object get neighbouring entries.
  Recent& recent = recent_[(plain / 2 + object * 0x9e3779b1 + plain % 2) & (recent_.size() - 1)];
  if (recent.key != key_of(plain, object)) [[unlikely]] {
    fill(recent, plain, object);
  }
  if (owner.part() == Owner::kUntyped) return {recent.site, recent.object};
  return fields_.refine(recent.site, distance, owner.part() == Owner::kLaterElements);
}

std::span<const OwnerFinder::Change> SiteRefiner::follow(const OwnerEvent& event) {
  static constexpr Change kEverything{0, UINT64_MAX, true};
  objects_.follow(event);
  const std::span<const Change> changes = map_.take_changes();
  const uint64_t late = objects_.objects().late_types();
  return std::exchange(late_types_, late) == late ? changes : std::span(&kEverything, 1);
}

}  // namespace footfall
