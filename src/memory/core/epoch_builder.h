// The one loop that every access goes through.
//
// A direct-mapped table has a slot for each cache line of the open epoch. Vector code finds each
// access's slot, key and parts. A touch whose key is in its slot then only notes its time and its
// parts there. Any other takes a slower path, which usually begins a visit.
#pragma once

#include <array>

#include "memory/core/config.h"
#include "memory/core/epochs.h"
#include "memory/core/page_sizes.h"
#include "memory/core/set_index.h"

namespace footfall {

// What the loop needs to know of each site, and its count of accesses.
struct SiteTable {
  // The parts of a site's traits. The size less one is there unless it is too large.
  static constexpr uint32_t kSizeMask = (1U << 11) - 1;
  static constexpr uint32_t kIsLarge = 1U << 11;
  static constexpr uint32_t kWrites = 1U << 12;
  static constexpr unsigned kObjectShift = 13;

  // Adds the catalog's sites up to that count.
  void update(const Catalog& catalog, size_t count);

  ZeroedArray<uint64_t> accesses;
  ZeroedArray<uint32_t> traits;
  ZeroedArray<uint32_t> sizes;
  bool has_objects = false;
};

// Each process image has its own builder, so its epochs do not depend on how images interleave.
class EpochBuilder {
 public:
  EpochBuilder(const MemoryConfig& config, SiteTable& sites);

  PageSizes& page_sizes() { return page_sizes_; }
  bool is_empty() const { return epoch_.touches == 0; }
  // Its fields before `touches` are the caller's to set, while it is empty.
  Epoch& epoch() { return epoch_; }

  // Call this first for each stretch of a batch, with at most kMostPrepared accesses.
  static constexpr size_t kMostPrepared = 512;
  void prepare(const AccessBatch& batch, size_t first, size_t end);

  // Takes prepared accesses from `first` on, up to `end` at most, and returns the first that it has
  // not finished. If that is not `end`, the epoch must be closed before the next call.
  size_t add(size_t first, size_t end);

  // Appends the epoch to `out`, and starts another.
  void close(EpochBatch& out, const Mappings& mappings);

 private:
  static constexpr unsigned kSlotBits = 12;
  static constexpr size_t kCountedSets = 256;

  // The changing state of a visit. Each pair is for reads and for writes, and has a stride of one
  // word, so that one offset gives an access all that it needs.
  struct alignas(64) Slot {
    struct Times {
      uint16_t last;    // 1 plus the position of the last touch, or 0
      uint16_t latest;  // The first of the pair has that of either kind, if links are wanted.
      uint32_t count;   // if traffic is wanted
    };
    struct Names {
      SiteId last_site;  // likewise
      uint32_t detail;   // The first has the visit, and the second the object of the last touch.
    };

    std::array<uint64_t, 2> keys;  // They are equal, and are 0 in an empty slot.
    std::array<uint64_t, 2> parts;
    std::array<Times, 2> times;
    std::array<Names, 2> names;

    uint32_t visit() const { return names[0].detail; }
    ObjectId object() const { return names[1].detail; }
  };
  using Load = int16_t;
  // What a visit needs only if it shares its slot, or its line has several objects.
  struct Extra {
    uint32_t earlier_object;  // plus 1
    uint16_t slot;
    uint16_t next_in_slot;  // The visits of one slot form a ring.
  };

  template <size_t VectorBytes>
  void describe(const uint64_t* addresses, size_t count);
  void reset_sets();
  template <class Features>
  size_t add_plain(Features features, size_t i, size_t end);
  template <class Features>
  void note_touch(Features features, char* table, size_t place, uint64_t parts, SiteId site,
                  size_t position);
  bool add_by_lines(size_t index);
  uint64_t key_of(uint64_t line, ObjectId object) const;
  bool claim(size_t number, uint64_t line, ObjectId object, size_t index, size_t position);
  bool claim_taken(Slot& slot, uint64_t line, ObjectId object);
  bool begin_visit(size_t number, uint64_t line, size_t index, size_t position);
  void fill(Slot& slot, uint64_t key, ObjectId object) const;
  void find_paths(size_t first_visit);
  const Slot& state_of(size_t visit) const;
  void put_traffic(Traffic* out, const Mappings& mappings);

  SiteTable& sites_;
  unsigned line_shift_;
  bool has_parts_;
  SetIndex cache_sets_;
  SetIndex tlb_sets_;
  Load cache_ways_;
  Load tlb_ways_;
  PageSizes page_sizes_;

  // The prepared accesses.
  const uint64_t* addresses_ = nullptr;
  const SiteId* site_ids_ = nullptr;
  std::span<const PathChange> paths_;  // those of the batch, from the one that holds now
  PathId path_count_ = 1;
  size_t first_prepared_ = 0;
  uint64_t unkeyed_lines_ = 0;  // A line that has any of these bits has no key.
  alignas(64) std::array<uint32_t, kMostPrepared> traits_{};
  alignas(64) std::array<uint64_t, kMostPrepared + 1> keys_{};
  alignas(64) std::array<uint64_t, kMostPrepared> parts_{};
  alignas(
      64) std::array<uint32_t, kMostPrepared + 4> places_{};  // in bytes, of its key in the table

  Epoch epoch_;
  uint64_t lines_done_ = 0;  // of an access that the last epoch had no room to finish
  ZeroedArray<Slot> slots_{size_t{1} << kSlotBits};
  std::array<Visit, kMaxEpochVisits> visits_{};
  std::array<Extra, kMaxEpochVisits> extras_{};
  // How many more lines or pages each set can take. Sets may share a counter, and a page may be
  // counted twice. Both only end an epoch early.
  std::array<Load, kCountedSets> cache_room_{};
  std::array<Load, kCountedSets> tlb_room_{};
  std::array<uint64_t, 256> seen_pages_{};
  std::array<uint16_t, kMaxEpochTouches> links_{};
  std::array<Slot, kMaxEpochVisits> displaced_{};  // the state of a visit that is not in its slot
  std::vector<uint16_t> spills_;
  std::vector<FurtherOwner> further_owners_;
};

}  // namespace footfall
