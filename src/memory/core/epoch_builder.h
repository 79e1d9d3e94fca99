// The one loop that every access goes through.
//
// Vector code finds each access's slot (line_slots.h), key and parts. If the slot has that key, and
// the owner that the site has guessed (site_counter.h), the touch only notes its time and its parts
// there, and counts for its site. Any other takes a slower path, which usually begins a visit.
#pragma once

#include <array>

#include "memory/core/config.h"
#include "memory/core/epochs.h"
#include "memory/core/line_slots.h"
#include "memory/core/page_sizes.h"
#include "memory/core/site_counter.h"

namespace footfall {

// Each process image has its own builder, so its epochs do not depend on how images interleave.
class EpochBuilder {
 public:
  // `accesses` gets the counted accesses of each refined site.
  EpochBuilder(const MemoryConfig& config, const Catalog& catalog, std::vector<uint64_t>& accesses);

  LineSlots& slots() { return slots_; }
  PageSizes& page_sizes() { return page_sizes_; }
  bool is_empty() const { return epoch_.touches == 0; }
  // Its fields before `touches` are the caller's to set, while it is empty.
  Epoch& epoch() { return epoch_; }

  // Call this first for each batch, which must have sizes.
  void begin(const AccessBatch& batch);
  // Takes the batch's accesses from `first` on, up to `end` at most, and returns the first that it
  // has not finished. If that is not `end`, the epoch must be closed before the next call.
  size_t add(size_t first, size_t end);
  // Of the batch, once all of it has been added.
  uint64_t writes() const { return writes_; }

  // Call this before adding accesses that are made under these locks.
  void hold(HeldLocks locks, const Mappings& mappings) {
    if (locks != locks_ && epoch_.has_traffic && !is_empty()) set_traffic_aside(mappings);
    locks_ = locks;
  }
  // Call this at the end of a block, if the epoch goes on beyond it.
  void end_block();
  // Appends the epoch to `out`, and starts another.
  void close(EpochBatch& out, const Mappings& mappings);

  // Completes the counts of the sites.
  void finish() { counter_.put_counts(); }

 private:
  using Slot = LineSlot;
  using Half = LineSlot::Half;

  static constexpr size_t kMostPrepared = 256;
  static constexpr size_t kCountedSets = 256;
  static constexpr unsigned kSeenPageBits = 10;

  // What a visit needs only if it shares its slot, or its line has several objects.
  struct Extra {
    uint32_t earlier_owner_key;
    uint32_t next_in_slot;  // 1 plus a visit that it has displaced from its slot, or 0
  };
  // The first touch of a visit.
  struct Touch {
    uint64_t line;
    uint64_t page_shift;
    const SiteId* site;  // in the batch
    size_t position;
  };
  template <class T>
  struct alignas(64) Column : std::array<T, kMaxEpochVisits> {};

  template <size_t VectorBytes, class Features>
  void prepare(Features features, size_t first);
  template <bool TestsOffsets, class Features>
  size_t add_touches(Features features, const uint64_t* keys, const SiteId* sites, size_t position);
  template <class Features>
  size_t add_usual(Features features, size_t first, size_t end);
  template <class Features>
  void note_touch(Features features, Half& half, uint64_t parts, SiteId refined, size_t position);
  bool add_by_lines(size_t index);
  Slot* claim(uint64_t line, size_t index);
  void displace(Slot& slot, size_t visit, size_t by);
  bool begin_visit(Slot& slot, const Touch& touch);
  size_t visit_in(const Slot& slot);
  template <class AnyIsa>
  void find_paths(AnyIsa isa, size_t first);
  void reset_sets();
  size_t most_touches() const {
    return epoch_.must_be_short() ? kMaxShortEpochTouches : kMaxEpochTouches;
  }
  uint8_t block_bit() const {
    return 1U << (block_in_lap(epoch_.accesses_before) + epoch_.further_blocks);
  }

  bool is_in_guessed_fields(Half& half, const SiteCounter::Guess& guess, const SiteId* site);
  void settle_owner(Slot& slot, size_t index);
  void note_owner(const Slot& slot, uint32_t owner_key, SiteId refined);

  size_t put_traffic(Traffic* out, const Mappings& mappings);
  void set_traffic_aside(const Mappings& mappings);
  PathId put_visits(VisitColumns& out);

  const Catalog& catalog_;
  SiteCounter counter_;
  uint64_t line_shift_;
  bool has_parts_;
  uint64_t cache_set_mask_;
  uint64_t tlb_set_mask_;
  int8_t cache_ways_;
  int8_t tlb_ways_;
  uint64_t page_mixer_;  // It spreads the first lines of neighbouring small pages evenly.
  PageSizes page_sizes_;

  // The batch.
  std::span<const uint64_t> addresses_;
  const SiteId* plain_sites_ = nullptr;
  const uint8_t* sizes_ = nullptr;
  const uint16_t* path_starts_ = nullptr;  // These two are from a path that has begun.
  const PathId* batch_paths_ = nullptr;
  bool has_several_paths_ = false;
  uint64_t writes_ = 0;

  // The prepared accesses, which are those of the batch from `first` up to `end`.
  struct alignas(64) Prepared {
    static constexpr size_t kRoom = kMostPrepared + 8;
    // The distances of the other columns from the keys, so that one pointer serves for all.
    static constexpr size_t kParts = kRoom;
    static constexpr size_t kHalves = 2 * kRoom;
    std::array<uint64_t, kRoom> keys;
    std::array<uint64_t, kRoom> parts;
    std::array<uint64_t, kRoom> halves;  // their addresses
    size_t first;
    size_t end;
  } prepared_{};

  // These choose between loops that give the same results.
  bool has_frequent_visits_ = false;
  uint32_t offset_tests_ = 0;
  uint32_t rounds_with_fields_ = 0;

  Epoch epoch_;
  uint64_t lines_done_ = 0;  // of an access that the last epoch had no room to finish
  LineSlots slots_;
  Column<uint64_t> lines_{};
  Column<SiteId> first_sites_{};
  Column<PathId> paths_{};  // During add(), a new visit has its access's index here.
  Column<uint16_t> firsts_{};
  Column<uint16_t> page_shifts_{};
  Column<uint8_t> blocks_{};  // as in Visits, for the blocks that have ended
  uint16_t block_start_ = 0;  // the position of the present block's first touch
  Column<Slot*> states_{};
  size_t told_visits_ = 0;  // those whose slots have their numbers
  Column<Extra> extras_{};
  bool has_extras_ = false;
  // How many more lines or pages each set can take. Sets may share a counter, and a page may be
  // counted twice. Both only end an epoch early.
  alignas(64) std::array<int8_t, kCountedSets> cache_room_{};
  alignas(64) std::array<int8_t, kCountedSets> tlb_room_{};
  // The pages that this epoch has used. An entry's place tells some bits of its page's hash, which
  // leaves room for the epoch's number.
  std::array<uint64_t, size_t{1} << kSeenPageBits> seen_pages_{};
  uint64_t epoch_number_ = 0;  // from 1, and below the number of those entries
  std::array<SiteId, kMaxShortEpochTouches> refined_sites_{};  // by position, if traffic is wanted
  HeldLocks locks_;
  // The slots count only what has come since the locks last changed, and these have the rest.
  ZeroedArray<Traffic> earlier_traffic_;
  Column<uint64_t> earlier_parts_{};
  ZeroedArray<uint16_t> links_{kMaxEpochTouches};
  std::vector<uint16_t> spills_;
  std::vector<FurtherOwner> further_owners_;
};

}  // namespace footfall
