#include "memory/core/line_slots.h"

#include <utility>

namespace footfall {

namespace {

// The parts of the line around the address that lie wholly in the range, which holds the address.
uint64_t parts_within(const OwnedRange& range, uint64_t address, uint64_t line_bytes) {
  const uint64_t shift = part_shift(line_bytes);
  const uint64_t byte = address & (line_bytes - 1);
  const uint64_t before = address - range.start;
  const uint64_t first = (byte - std::min(byte, before) + (uint64_t{1} << shift) - 1) >> shift;
  const uint64_t end = (byte + std::min(line_bytes - byte, range.bytes - before)) >> shift;
  uint64_t parts = 0;
  if (first < end) find_parts<uint64_t>(first, end - 1, 0, parts);
  return parts;
}

}  // namespace

// A large change makes every slot forget. That costs little for each owner that has been learnt.
void LineSlots::forget_owners(const OwnerFinder::Change& change) {
  for (OwnedRange& range : std::span(ranges_).first(change.ends_steady_ranges ? kRanges : 0)) {
    if (range.start < change.end && change.start < range.start + range.bytes) range.bytes = 0;
  }
  const uint64_t first = change.start >> line_shift_;
  const uint64_t further = ((change.end - 1) >> line_shift_) - first;
  if (further < std::min(kCount / 4, owned_count_)) {
    for (uint64_t i = 0; i <= further; ++i) {
      LineSlot& slot = of(first + i);
      if ((slot.key() & ~LineSlot::kDormant) == LineSlot::key_of(first + i)) slot.forget_owner();
    }
    return;
  }
  if (const size_t count = std::exchange(owned_count_, 0); count <= owned_.size()) {
    for (LineSlot* const slot : std::span(owned_).first(count)) slot->forget_owner();
    return;
  }
  for (LineSlot& slot : slots_.span()) {
    if (slot.key() != 0) slot.forget_owner();
  }
}

void LineSlots::follow(const OwnerEvent& event) {
  if (!finder_) return;
  for (const OwnerFinder::Change& change : finder_->follow(event)) forget_owners(change);
}

inline OwnedRange LineSlots::range_at(SiteId plain, uint64_t address) {
  // A steady range costs as much to find as many lookups, and many addresses have none.
  constexpr uint8_t kLookupsForEachAttempt = 16;
  OwnedRange& known = ranges_[range_place_of(plain)];
  if (known.holds(address)) return known;
  if (++lookups_[range_place_of(plain)] % kLookupsForEachAttempt == 0) {
    if (const OwnedRange steady = finder_->steady_range_at(address); steady.bytes != 0)
      return known = steady;
  }
  ++recent_lookups_;
  return finder_->range_at(address);
}

void LineSlots::learn_owner(LineSlot& slot, SiteId plain, uint64_t address) {
  const uint64_t line_bytes = uint64_t{1} << line_shift_;
  const uint64_t foreign_parts = slot.halves[0].foreign_parts;
  if (!finder_) {
    details(slot).owner = Owner::of(catalog_.site(plain).object, Owner::kUntyped);
    return slot.set_foreign_parts(0);
  }
  if ((foreign_parts >> ((address & (line_bytes - 1)) >> part_shift(line_bytes)) & 1) == 0) return;
  const OwnedRange range = range_at(plain, address);
  const bool is_same = range.owner == details(slot).owner && range.origin == details(slot).origin;
  slot.set_foreign_parts((is_same ? foreign_parts : UINT64_MAX) &
                         ~parts_within(range, address, line_bytes));
  set_owner(slot, range);
}

}  // namespace footfall
