// A direct-mapped table with a slot for each cache line that was lately used. A slot has the state
// of its line's visit in the open epoch, and keeps the line's owner from one epoch to the next.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "base/zeroed_array.h"
#include "memory/core/epochs.h"
#include "memory/core/site_counter.h"

namespace footfall {

// The parts from one byte of a cache line to another. It takes numbers or vectors of them.
template <class T>
void find_parts(const T& first_byte, const T& last_byte, uint64_t shift, T& parts) {
  parts = ((T{} + 2) << (last_byte >> shift & 63)) - ((T{} + 1) << (first_byte >> shift));
}

// An empty slot is all zeros.
struct alignas(64) LineSlot {
  // A line's key is its number plus 1. A slot that has no visit keeps its key, with this bit.
  static constexpr uint64_t kDormant = uint64_t{1} << 63;
  static constexpr uint64_t kKeyedLines = kDormant / 2;
  // These two are never a line's key. An access has the first if it needs the slowest path, and a
  // slot has the second if its line has no key.
  static constexpr uint64_t kNoAccessKey = kKeyedLines + 1;
  static constexpr uint64_t kNoSlotKey = kKeyedLines + 2;

  // There is a half for reads and one for writes, and an access needs only its own. The first three
  // fields are the same in both.
  struct Half {
    uint64_t key;
    uint64_t foreign_parts;  // those that are not known to be the owner's
    uint32_t owner_key;      // as SiteCounter gives it
    uint16_t last;           // 1 plus the position of the last touch, or 0
    uint16_t count;          // if traffic is wanted
    uint64_t parts;

    LineSlot& slot() {
      return *std::bit_cast<LineSlot*>(reinterpret_cast<uintptr_t>(this) & ~uintptr_t{63});
    }
  };

  static uint64_t key_of(uint64_t line) { return line < kKeyedLines ? line + 1 : kNoSlotKey; }

  uint64_t key() const { return halves[0].key; }
  bool has_visit() const { return static_cast<int64_t>(key()) > 0; }
  uint32_t owner_key() const { return halves[0].owner_key; }
  uint16_t last() const { return std::max(halves[0].last, halves[1].last); }

  void set_key(uint64_t key) { halves[0].key = halves[1].key = key; }
  void set_owner_key(uint32_t key) { halves[0].owner_key = halves[1].owner_key = key; }
  void set_foreign_parts(uint64_t parts) {
    halves[0].foreign_parts = halves[1].foreign_parts = parts;
  }
  void forget_owner() { set_foreign_parts(UINT64_MAX); }

  std::array<Half, 2> halves;
};

// Each process image has its own table.
class LineSlots {
 public:
  static constexpr unsigned kBits = 13;
  static constexpr size_t kCount = size_t{1} << kBits;
  // Lines of one page get neighbouring slots, so that a sweep goes through the table in order.
  static constexpr uint32_t kPageMixer = 0x9e3779b1;
  static constexpr unsigned kPageLineBits = 6;

  // What only the slower paths need of a slot.
  struct Details {
    uint64_t origin;
    Owner owner;
    uint16_t visit;  // if the slot has one, and has been told of it
  };

  LineSlots(const Catalog& catalog, unsigned line_shift)
      : catalog_(catalog), line_shift_(line_shift) {}

  // Without a finder, an access's owner is its site's object.
  void refine_with(std::shared_ptr<OwnerFinder> finder) { finder_ = std::move(finder); }
  OwnerFinder* finder() const { return finder_.get(); }
  void follow(const OwnerEvent& event);

  LineSlot* data() { return slots_.data(); }
  LineSlot& of(uint64_t line) {
    const uint32_t mixed = static_cast<uint32_t>(line >> kPageLineBits) * kPageMixer;
    return slots_[(line + (mixed >> (32 - kBits))) % kCount];
  }
  // Where the state of a visit waits while another has its slot.
  LineSlot& waiting_place(size_t visit) { return slots_[kCount + visit]; }
  Details& details(const LineSlot& slot) { return details_[&slot - slots_.data()]; }

  // Readies the slot for another line, which that site is about to use.
  void give(LineSlot& slot, uint64_t line, SiteId plain) {
    const OwnedRange& range = ranges_[range_place_of(plain)];
    const uint64_t before = (line << line_shift_) - range.start;
    const bool is_within = before < range.bytes && (range.bytes - before) >> line_shift_ != 0;
    slot.set_owner_key(SiteCounter::key_of(range.owner));
    slot.set_foreign_parts(is_within || !finder_ ? 0 : UINT64_MAX);
    set_owner(slot, range);
  }

  // Call this before the accesses to these addresses. A lookup often misses in the analyser's own
  // caches, so where there have been many, the next ones are fetched side by side.
  void expect(std::span<const uint64_t> addresses) {
    constexpr size_t kAccessesForEachLookup = 48;
    if (std::exchange(recent_lookups_, 0) * kAccessesForEachLookup > addresses.size())
      finder_->prefetch(addresses);
  }

  // Gives the slot's details and foreign parts the owner of an access that begins in its line.
  void learn_owner(LineSlot& slot, SiteId plain, uint64_t address);

 private:
  static constexpr size_t kRanges = 256;

  static size_t range_place_of(SiteId plain) { return plain / 2 % kRanges; }
  OwnedRange range_at(SiteId plain, uint64_t address);
  void set_owner(LineSlot& slot, const OwnedRange& range) {
    details(slot).origin = range.origin;
    details(slot).owner = range.owner;
    owned_[owned_count_++ % owned_.size()] = &slot;
  }
  void forget_owners(const OwnerFinder::Change& change);

  const Catalog& catalog_;
  uint64_t line_shift_;
  std::shared_ptr<OwnerFinder> finder_;
  ZeroedArray<LineSlot> slots_{kCount + kMaxEpochVisits};
  ZeroedArray<Details> details_{kCount};
  // The slots that have learnt an owner since all last forgot theirs, unless there are too many.
  std::array<LineSlot*, 512> owned_{};
  size_t owned_count_ = 0;
  size_t recent_lookups_ = 0;  // since the last call of expect()
  // Steady ranges that sites have used. A line in its site's range needs no lookup.
  std::array<OwnedRange, kRanges> ranges_{};
  std::array<uint8_t, kRanges> lookups_{};
};

}  // namespace footfall
