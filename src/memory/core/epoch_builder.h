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

namespace footfall {

// What the loop needs to know of each site, and its count of accesses.
class SiteTable {
 public:
  // The parts of a site's traits. The size less one has all of its bits set if it is too large.
  static constexpr uint32_t kSizeMask = (1U << 12) - 1;
  static constexpr uint32_t kWrites = 1U << 12;
  static constexpr unsigned kObjectShift = 13;

  // Adds the catalog's sites up to that count.
  void update(const Catalog& catalog, size_t count);

  // Writes the traits of each site, and counts its access if `is_counted`.
  void look_up(std::span<const SiteId> sites, bool is_counted, uint32_t* traits);

  const uint32_t* sizes() const { return sizes_.data(); }
  bool has_objects() const { return has_objects_; }
  // By site.
  const std::vector<uint64_t>& accesses();

 private:
  struct Entry {
    uint32_t traits;
    uint32_t accesses;  // those that accesses_ does not have yet
  };

  ZeroedArray<Entry> entries_;
  uint64_t in_entries_ = 0;  // at least the sum of their accesses
  std::vector<uint64_t> accesses_;
  ZeroedArray<uint32_t> sizes_;
  bool has_objects_ = false;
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
  static constexpr size_t kSlots = size_t{1} << kSlotBits;
  static constexpr size_t kCountedSets = 256;

  // The changing state of a visit. Each pair is for reads and for writes, and has a stride of one
  // word, so that one offset gives an access all that it needs. An empty slot is all zeros.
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

    std::array<uint64_t, 2> keys;  // They are equal.
    std::array<uint64_t, 2> parts;
    std::array<Times, 2> times;
    std::array<Names, 2> names;

    uint32_t visit() const { return names[0].detail; }
    ObjectId object() const { return names[1].detail; }
  };
  // What a visit needs only if it shares its slot, or its line has several objects.
  struct Extra {
    uint32_t earlier_object;  // plus 1
    uint32_t next_in_slot;    // 1 plus a visit that it has displaced from its slot, or 0
  };
  template <class T>
  struct alignas(64) Column : std::array<T, kMaxEpochVisits> {};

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
  bool claim_taken(size_t number, uint64_t line, ObjectId object);
  void displace(size_t number, size_t by);
  bool begin_visit(size_t visit, size_t start, uint64_t line, size_t index, size_t position);
  void find_paths(size_t first_visit);
  void put_traffic(Traffic* out, const Mappings& mappings);
  void put_visits(VisitColumns& out);

  SiteTable& sites_;
  uint64_t line_shift_;
  bool has_parts_;
  uint64_t cache_set_mask_;
  uint64_t tlb_set_mask_;
  int8_t cache_ways_;
  int8_t tlb_ways_;
  PageSizes page_sizes_;

  // The prepared accesses.
  const uint64_t* addresses_ = nullptr;
  const SiteId* site_ids_ = nullptr;
  std::span<const PathChange> path_changes_;  // those of the batch, from the one that holds now
  PathId path_count_ = 1;
  size_t first_prepared_ = 0;
  uint64_t unkeyed_lines_ = 0;  // A line that has any of these bits has no key.
  alignas(64) std::array<uint32_t, kMostPrepared> traits_{};
  struct alignas(64) Prepared {
    using Words = std::array<uint64_t, kMostPrepared + 8>;
    Words keys;
    Words parts;
    Words places;  // in bytes, of each one's key in the table
  } prepared_{};

  Epoch epoch_;
  uint64_t lines_done_ = 0;  // of an access that the last epoch had no room to finish
  // After the slots comes a place for each visit, where its state waits while another has its slot.
  ZeroedArray<Slot> slots_{kSlots + kMaxEpochVisits};
  Column<uint64_t> lines_{};
  Column<SiteId> first_sites_{};
  Column<PathId> paths_{};
  Column<uint16_t> firsts_{};
  Column<uint16_t> page_shifts_{};
  Column<uint32_t> states_{};  // where in slots_ each visit is, in bytes
  Column<Extra> extras_{};
  bool has_extras_ = false;
  // How many more lines or pages each set can take. Sets may share a counter, and a page may be
  // counted twice. Both only end an epoch early.
  alignas(64) std::array<int8_t, kCountedSets> cache_room_{};
  alignas(64) std::array<int8_t, kCountedSets> tlb_room_{};
  // An entry's place tells the low byte of its page, so that byte holds the number of the epoch.
  std::array<uint64_t, 256> seen_pages_{};
  uint64_t epoch_number_ = 0;  // from 1 to 255
  std::array<uint16_t, kMaxEpochTouches> links_{};
  std::vector<uint16_t> spills_;
  std::vector<FurtherOwner> further_owners_;
};

}  // namespace footfall
