// The one loop that every access goes through.
//
// A direct-mapped table has a slot for each cache line that was lately used. The slot knows the
// line's owner, and has the state of its visit in the open epoch. Vector code finds each access's
// slot, key and parts. If the slot has the key, and the owner that the site has guessed, the touch
// only notes its time and its parts there and counts for its site. Any other takes a slower path,
// which usually begins a visit.
#pragma once

#include <array>

#include "memory/core/config.h"
#include "memory/core/epochs.h"
#include "memory/core/page_sizes.h"
#include "memory/core/site_counter.h"

namespace footfall {

// Each process image has its own builder, so its epochs do not depend on how images interleave.
class EpochBuilder {
 public:
  // `accesses` gets the counted accesses of each refined site.
  EpochBuilder(const MemoryConfig& config, const Catalog& catalog, std::vector<uint64_t>& accesses);

  // Without a finder, sites are taken as they are.
  void refine_with(std::shared_ptr<OwnerFinder> finder) { finder_ = std::move(finder); }
  OwnerFinder* finder() const { return finder_.get(); }
  void follow(const OwnerEvent& event);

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

  // Appends the epoch to `out`, and starts another.
  void close(EpochBatch& out, const Mappings& mappings);

  // Completes the counts of the sites.
  void finish() { counter_.put_counts(); }

 private:
  static constexpr unsigned kSlotBits = 13;
  static constexpr size_t kSlots = size_t{1} << kSlotBits;
  static constexpr size_t kMostPrepared = 256;
  static constexpr size_t kCountedSets = 256;

  struct Slot;
  // A slot has a half for reads and one for writes, and an access needs only its own. The first
  // three fields are the same in both. An empty slot is all zeros.
  struct Half {
    uint64_t key;
    uint64_t foreign_parts;  // those that are not known to be the owner's
    uint32_t owner_key;      // as SiteCounter gives it
    uint16_t last;           // 1 plus the position of the last touch, or 0
    uint16_t count;          // if traffic is wanted
    uint64_t parts;

    Slot& slot() {
      return *std::bit_cast<Slot*>(reinterpret_cast<uintptr_t>(this) & ~uintptr_t{63});
    }
  };
  struct alignas(64) Slot {
    std::array<Half, 2> halves;

    uint64_t key() const { return halves[0].key; }
    uint32_t owner_key() const { return halves[0].owner_key; }
    uint16_t last() const { return std::max(halves[0].last, halves[1].last); }
    void set_key(uint64_t key) { halves[0].key = halves[1].key = key; }
    void set_owner(uint32_t owner_key, uint64_t foreign_parts) {
      for (Half& half : halves) {
        half.foreign_parts = foreign_parts;
        half.owner_key = owner_key;
      }
    }
    void forget_owner() { halves[0].foreign_parts = halves[1].foreign_parts = UINT64_MAX; }
  };
  // What only the slower paths need of a slot.
  struct SlotDetails {
    uint64_t origin;
    Owner owner;
    uint16_t visit;  // if the slot has one
  };
  // A steady range that some site has used. A line there needs no lookup.
  struct KnownRange {
    uint64_t start;
    uint64_t bytes;
    uint64_t origin;
    Owner owner;
  };
  // What a visit needs only if it shares its slot, or its line has several objects.
  struct Extra {
    uint32_t earlier_owner_key;
    uint32_t next_in_slot;  // 1 plus a visit that it has displaced from its slot, or 0
  };
  template <class T>
  struct alignas(64) Column : std::array<T, kMaxEpochVisits> {};

  template <size_t VectorBytes, class Features>
  void prepare(Features features, size_t first);
  template <class Features>
  size_t add_hits(Features features, const uint64_t* keys, const SiteId* sites,
                  SiteCounter::Guess* guesses, uint32_t weight, size_t position);
  template <class Features>
  size_t add_usual(Features features, size_t first, size_t end);
  template <class Features>
  void note_touch(Features features, Half& half, uint64_t parts, SiteId refined, size_t position);
  bool add_by_lines(size_t index);
  Slot* claim(uint64_t line, size_t index);
  void displace(Slot& slot, size_t by);
  bool begin_visit(size_t visit, Slot& slot, uint64_t line, size_t index, size_t position);
  void take_slot(Slot& slot, uint64_t line, size_t index);
  PathId path_at(size_t index);
  void reset_sets();

  void settle_owner(Slot& slot, size_t index);
  OwnedRange range_at(SiteId plain, uint64_t address);
  void list_as_owned(Slot& slot) { owned_slots_[owned_count_++ % owned_slots_.size()] = &slot; }
  void note_owner(const Slot& slot, uint32_t owner_key, SiteId refined);
  void forget_owners(const OwnerFinder::Change& change);

  void put_traffic(Traffic* out, const Mappings& mappings);
  PathId put_visits(VisitColumns& out);

  SlotDetails& details_of(const Slot& slot) { return details_[&slot - slots_.data()]; }

  const Catalog& catalog_;
  std::shared_ptr<OwnerFinder> finder_;
  SiteCounter counter_;
  uint64_t line_shift_;
  bool has_parts_;
  uint64_t cache_set_mask_;
  uint64_t tlb_set_mask_;
  int8_t cache_ways_;
  int8_t tlb_ways_;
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

  Epoch epoch_;
  uint64_t lines_done_ = 0;  // of an access that the last epoch had no room to finish
  // After the slots comes a place for each visit, where its state waits while another has its slot.
  ZeroedArray<Slot> slots_{kSlots + kMaxEpochVisits};
  ZeroedArray<SlotDetails> details_{kSlots};
  // The slots that have learnt an owner since all last forgot theirs, unless there are too many.
  std::array<Slot*, 512> owned_slots_{};
  size_t owned_count_ = 0;
  std::array<KnownRange, 256> ranges_{};
  std::array<uint8_t, 256> lookups_{};  // by range
  Column<uint64_t> lines_{};
  Column<SiteId> first_sites_{};
  Column<PathId> paths_{};
  Column<uint16_t> firsts_{};
  Column<uint16_t> page_shifts_{};
  Column<Slot*> states_{};
  Column<Extra> extras_{};
  bool has_extras_ = false;
  // How many more lines or pages each set can take. Sets may share a counter, and a page may be
  // counted twice. Both only end an epoch early.
  alignas(64) std::array<int8_t, kCountedSets> cache_room_{};
  alignas(64) std::array<int8_t, kCountedSets> tlb_room_{};
  // An entry's place tells the low byte of its page, so that byte holds the number of the epoch.
  std::array<uint64_t, 256> seen_pages_{};
  uint64_t epoch_number_ = 0;                             // from 1 to 255
  std::array<SiteId, kMaxEpochTouches> refined_sites_{};  // by position, if traffic is wanted
  std::array<uint16_t, kMaxEpochTouches> links_{};
  std::vector<uint16_t> spills_;
  std::vector<FurtherOwner> further_owners_;
};

}  // namespace footfall
