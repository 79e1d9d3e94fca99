#include "memory/core/epoch_builder.h"

#include <cstddef>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

// What an epoch keeps besides the time of each visit. The compiler drops what is not wanted.
template <bool HasParts, bool HasTraffic, bool HasLinks>
struct KnownFeatures {
  static constexpr bool has_parts = HasParts;
  static constexpr bool has_traffic = HasTraffic;
  static constexpr bool has_links = HasLinks;
};
struct AnyFeatures {
  bool has_parts;
  bool has_traffic;
  bool has_links;
};

// The loop for hits is faster if it leaves tests of offsets to its caller, unless a round of
// prepared accesses has more than a few. Then it makes them itself, for some rounds.
constexpr uint32_t kFewOffsetTests = 4;
constexpr uint32_t kRoundsWithFields = 64;

// Counts those of 16 positions in a batch that are above `index`.
inline size_t count_above(Isa<16> /*isa*/, const uint16_t* positions, int16_t index) {
  const auto bits = [&](size_t from) {
    const auto lanes = reinterpret_cast<Vector<int16_t, 16>>(load_bytes16(positions + from));
    return lane_bits(reinterpret_cast<Bytes16>(lanes > index));
  };
  return std::popcount(bits(0) | bits(8) << 16) / 2;
}
#if defined(__x86_64__)
template <size_t Bytes>
[[FOOTFALL_AVX2]] size_t count_above(Isa<Bytes> /*isa*/, const uint16_t* positions, int16_t index) {
  const __m256i lanes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(positions));
  return _mm_popcnt_u32(_mm256_movemask_epi8(_mm256_cmpgt_epi16(lanes, _mm256_set1_epi16(index)))) /
         2U;
}
#endif

// Lines or pages of one set are equal in these bits.
uint64_t set_mask(uint64_t sets, uint64_t most) { return std::min(sets & -sets, most) - 1; }

}  // namespace

EpochBuilder::EpochBuilder(const MemoryConfig& config, const Catalog& catalog,
                           std::vector<uint64_t>& accesses)
    : catalog_(catalog),
      counter_(accesses),
      line_shift_(std::countr_zero(config.cache_line_bytes)),
      has_parts_(config.explains),
      cache_set_mask_(set_mask(config.sets_of(config.caches.at(0)), kCountedSets)),
      tlb_set_mask_(set_mask(config.tlb.sets(), kCountedSets)),
      cache_ways_(static_cast<int8_t>(std::min<size_t>(config.caches[0].ways, INT8_MAX))),
      tlb_ways_(static_cast<int8_t>(std::min<size_t>(config.tlb.ways, INT8_MAX))),
      page_mixer_(uint64_t{0x9e3779b97f4a7c15} / (config.tlb.page_bytes >> line_shift_) | 1),
      page_sizes_(config),
      slots_(catalog, line_shift_) {
  prepared_.halves.fill(reinterpret_cast<uintptr_t>(slots_.data()));
  reset_sets();
}

void EpochBuilder::begin(const AccessBatch& batch) {
  static constexpr PathId kNoPath = 0;
  addresses_ = batch.addresses;
  plain_sites_ = batch.sites.data();
  sizes_ = batch.sizes.data();
  path_starts_ = batch.path_starts.data();
  batch_paths_ = batch.paths.empty() ? &kNoPath : batch.paths.data();
  has_several_paths_ = batch.paths.size() > 1;
  writes_ = prepared_.first = prepared_.end = 0;
  counter_.expect(batch.size(), catalog_.site_count());
}

template <size_t VectorBytes, class Features>
inline void EpochBuilder::prepare(Features features, size_t first) {
  using Wide = Vector<uint64_t, VectorBytes>;
  using Halves = Vector<uint32_t, VectorBytes>;
  constexpr size_t kLanes = VectorBytes / sizeof(uint64_t);
  const size_t count = std::min(addresses_.size() - first, kMostPrepared);
  const uint64_t* const addresses = &addresses_[first];
  const SiteId* const sites = &plain_sites_[first];
  const uint8_t* const sizes = &sizes_[first];
  prepared_.first = first;
  prepared_.end = first + count;
  slots_.expect({addresses, count});
  rounds_with_fields_ = std::exchange(offset_tests_, 0) > kFewOffsetTests
                            ? kRoundsWithFields
                            : std::max(rounds_with_fields_, 1U) - 1;
  const uint64_t line_shift = line_shift_;
  const uint64_t line_end = (uint64_t{1} << line_shift_) - 1;
  const uint64_t shift = part_shift(line_end + 1);
  const auto table = reinterpret_cast<uintptr_t>(slots_.data());
  Wide writes{};
  const auto put = [](void* to, const Wide& lanes) { *static_cast<Wide*>(to) = lanes; };
  const auto prepare_lanes = [&](size_t at, const uint64_t* own_addresses, const SiteId* own_sites,
                                 const uint8_t* own_sizes) {
    Wide address;
    std::memcpy(&address, own_addresses, sizeof address);
    Wide site;
    load_widened(own_sites, site);
    Wide size;
    load_widened_bytes(own_sizes, size);
    const Wide line = address >> line_shift;
    const Wide first_byte = address & line_end;
    const Wide last_byte = first_byte + (size - 1);
    // A size of 0 stands for a large one.
    const Wide trouble = (last_byte & ~line_end) | ((size - 1) | line) / Slot::kKeyedLines;
    // Only the low half of each lane matters in the product.
    const Halves mixed =
        reinterpret_cast<Halves>(line >> LineSlots::kPageLineBits) * LineSlots::kPageMixer;
    const Wide slot =
        (line + reinterpret_cast<Wide>(mixed >> (32 - LineSlots::kBits))) % LineSlots::kCount;
    const Wide kind = site & 1;
    put(&prepared_.halves[at], (slot * 2 + kind) * sizeof(Half) + table);
    put(&prepared_.keys[at], trouble != 0 ? Wide{} + Slot::kNoAccessKey : line + 1);
    if (features.has_parts)
      find_parts(first_byte, last_byte, shift, *reinterpret_cast<Wide*>(&prepared_.parts[at]));
    writes += kind;
  };
  // The next accesses are likely to follow these, in another core's cache.
  for (size_t line = 0; line < kMostPrepared / 64; ++line) {
    __builtin_prefetch(sizes + 2 * kMostPrepared + 64 * line, 0, 0);
    if (!has_several_paths_) continue;
    __builtin_prefetch(batch_paths_ + 64 + 16 * line, 0, 0);
    __builtin_prefetch(path_starts_ + 64 + 32 * line, 0, 0);
  }
  size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    __builtin_prefetch(addresses + at + 2 * kMostPrepared, 0, 0);
    __builtin_prefetch(sites + at + 2 * kMostPrepared, 0, 0);
    prepare_lanes(at, addresses + at, sites + at, sizes + at);
  }
  if (at != count) {
    std::array<uint64_t, kLanes> last_addresses{};
    std::array<SiteId, kLanes> last_sites{};
    std::array<uint8_t, kLanes> last_sizes{};
    std::copy(addresses + at, addresses + count, last_addresses.begin());
    std::copy(sites + at, sites + count, last_sites.begin());
    std::copy(sizes + at, sizes + count, last_sizes.begin());
    prepare_lanes(at, last_addresses.data(), last_sites.data(), last_sizes.data());
  }
  for (size_t lane = 0; lane < kLanes; ++lane) writes_ += writes[lane];
  // A branch that finds a visit's start is seldom foreseen, and must not also wait for the slot.
  if (!has_frequent_visits_) return;
#pragma GCC unroll 8
  for (size_t k = 0; k < kMostPrepared; ++k)
    __builtin_prefetch(std::bit_cast<Half*>(prepared_.halves[k]), 1);
}

// Replaces the indexes that the visits from `first` on have in place of their paths. Several
// changes of path between two visits are usual, so this passes them without a branch.
template <class AnyIsa>
inline void EpochBuilder::find_paths(AnyIsa isa, size_t first) {
  static_assert(AccessBatch::kSparePathStarts == 16);
  const std::span<PathId> own(paths_.data() + first, epoch_.visits - first);
  if (!has_several_paths_) return void(std::ranges::fill(own, *batch_paths_));
  const uint16_t* starts = path_starts_;
  const PathId* paths = batch_paths_;
  for (PathId& path : own) {
    const auto index = static_cast<int16_t>(path);
    while (starts[AccessBatch::kSparePathStarts] <= index) {
      starts += AccessBatch::kSparePathStarts;
      paths += AccessBatch::kSparePathStarts;
    }
    path = paths[AccessBatch::kSparePathStarts - count_above(isa, starts + 1, index)];
  }
  path_starts_ = starts;
  batch_paths_ = paths;
}

// Returns false if the epoch has no room for the visit, and must then be closed.
[[gnu::always_inline]] inline bool EpochBuilder::begin_visit(Slot& slot, const Touch& touch) {
  const size_t visit = epoch_.visits;
  if (visit == kMaxEpochVisits || --cache_room_[touch.line & cache_set_mask_] < 0) [[unlikely]] {
    return false;
  }
  const uint64_t page = touch.line >> touch.page_shift;
  // The hash is a bijection. Pages of different sizes have different marks, even if they overlap.
  const uint64_t hash = (page << touch.page_shift) * page_mixer_;
  const uint64_t mark = ((hash << kSeenPageBits) + epoch_number_) ^ touch.page_shift << 58;
  const uint64_t seen = std::exchange(seen_pages_[hash >> (64 - kSeenPageBits)], mark);
  int8_t& tlb_room = tlb_room_[page & tlb_set_mask_];
  tlb_room = static_cast<int8_t>(tlb_room - (seen != mark ? 1 : 0));
  if (tlb_room < 0) [[unlikely]] {
    return false;
  }
  lines_[visit] = touch.line;
  paths_[visit] = touch.site - plain_sites_;
  firsts_[visit] = touch.position;
  page_shifts_[visit] = touch.page_shift;
  first_sites_[visit] = counter_.refined()[*touch.site];  // if its guess holds
  states_[visit] = &slot;
  epoch_.visits = visit + 1;
  return true;
}

// Few slots are ever asked for their visit, so they learn it only then.
inline size_t EpochBuilder::visit_in(const Slot& slot) {
  for (; told_visits_ < epoch_.visits; ++told_visits_)
    slots_.details(*states_[told_visits_]).visit = told_visits_;
  return slots_.details(slot).visit;
}

// Moves the slot's visit to its waiting place, to make room for the visit `by`.
void EpochBuilder::displace(Slot& slot, size_t visit, size_t by) {
  states_[visit] = &(slots_.waiting_place(visit) = std::exchange(slot, {}));
  extras_[by].next_in_slot = visit + 1;
  has_extras_ = true;
}

// Gives the line its slot and a visit. Returns null if the epoch has no room for that. `index` is
// that of an access in the batch, here and below.
EpochBuilder::Slot* EpochBuilder::claim(uint64_t line, size_t index) {
  Slot& slot = slots_.of(line);
  const size_t visit = slot.has_visit() ? visit_in(slot) : 0;
  if (slot.has_visit()) {
    if (lines_[visit] == line) return &slot;
    uint32_t* link = &extras_[visit].next_in_slot;
    while (*link != 0 && lines_[*link - 1] != line) link = &extras_[*link - 1].next_in_slot;
    if (*link != 0) {
      const size_t waiting = *link - 1;
      *link = extras_[waiting].next_in_slot;
      displace(slot, visit, waiting);
      slot = *std::exchange(states_[waiting], &slot);
      slot.forget_owner();
      slots_.details(slot).visit = waiting;
      return &slot;
    }
  }
  const Touch touch{line, page_sizes_.shift_of(line), &plain_sites_[index], epoch_.touches};
  if (!begin_visit(slot, touch)) return nullptr;
  if (slot.has_visit()) displace(slot, visit, epoch_.visits - 1);
  if (slot.key() != line + 1 + Slot::kDormant || line >= Slot::kKeyedLines)
    slots_.give(slot, line, plain_sites_[index]);
  slot.set_key(Slot::key_of(line));
  return &slot;
}

// Notes that the site's object uses the slot's line, unless that is known.
inline void EpochBuilder::note_owner(const Slot& slot, uint32_t owner_key, SiteId refined) {
  if (slot.last() == 0) {
    first_sites_[epoch_.visits - 1] = refined;
  } else if (owner_key != slot.owner_key() && epoch_.counted) {
    const auto visit = static_cast<uint32_t>(visit_in(slot));
    has_extras_ = true;
    if (std::exchange(extras_[visit].earlier_owner_key, slot.owner_key()) != owner_key)
      further_owners_.push_back({visit, catalog_.site(refined).object});
  }
}

// Gives the access's owner to its site's guess, and to the slot, which has its first line.
[[gnu::noinline]] void EpochBuilder::settle_owner(Slot& slot, size_t index) {
  const uint64_t address = addresses_[index];
  const SiteId plain = plain_sites_[index];
  slots_.learn_owner(slot, plain, address);
  const LineSlots::Details& details = slots_.details(slot);
  uint32_t owner_key = SiteCounter::key_of(details.owner);
  if (const uint64_t distance = address - details.origin;
      !counter_.holds(plain, owner_key, distance) && !counter_.guess_as_before(plain, owner_key)) {
    OwnerFinder* const finder = slots_.finder();
    const Refinement refinement = finder != nullptr ? finder->refine(plain, details.owner, distance)
                                                    : Refinement{plain, details.owner.object()};
    // A site's object may be only a part of the owner's, and then is not that of other sites.
    owner_key = SiteCounter::key_of(Owner::of(refinement.object, details.owner.part()));
    counter_.guess(plain, owner_key, refinement);
  }
  note_owner(slot, owner_key, counter_.refined()[plain]);
  slot.set_owner_key(owner_key);
}

template <class Features>
inline void EpochBuilder::note_touch(Features features, Half& half, uint64_t parts, SiteId refined,
                                     size_t position) {
  if (features.has_parts) half.parts |= parts;
  if (features.has_links) links_[position] = half.slot().last();
  half.last = position + 1;
  if (features.has_traffic) {
    ++half.count;
    refined_sites_[position] = refined;
  }
}

// Takes any access, one line at a time. Returns false if the epoch has no room for all of it.
[[gnu::noinline]] bool EpochBuilder::add_by_lines(size_t index) {
  const SiteId plain = plain_sites_[index];
  const uint32_t size = sizes_[index] != 0 ? sizes_[index] : catalog_.site(plain).size;
  const uint64_t line_end = (uint64_t{1} << line_shift_) - 1;
  const uint64_t start = addresses_[index];
  const uint64_t stop = start + std::min<uint64_t>(size - 1, ~start);
  SiteCounter::Guess& guess = counter_.guesses()[plain];
  for (;; ++lines_done_) {
    const uint64_t line = (start >> line_shift_) + lines_done_;
    const size_t position = epoch_.touches;
    if (position >= most_touches()) return false;
    Slot* slot = &slots_.of(line);
    if (line >= Slot::kKeyedLines || slot->key() != Slot::key_of(line)) slot = claim(line, index);
    if (slot == nullptr) return false;
    const bool is_last = line == stop >> line_shift_;
    uint64_t parts = 0;
    find_parts<uint64_t>(lines_done_ == 0 ? start & line_end : 0,
                         is_last ? stop & line_end : line_end, part_shift(line_end + 1), parts);
    if (lines_done_ == 0) {
      if ((slot->halves[0].foreign_parts & parts) != 0 || guess.owner_key != slot->owner_key())
        settle_owner(*slot, index);
      guess.accesses += epoch_.counted ? 1 : 0;
    } else if (const uint32_t key = guess.owner_key & ~SiteCounter::kTestsOffset;
               key != slot->owner_key()) {
      // The line's own owner must be noted if it comes after this touch.
      note_owner(*slot, key, counter_.refined()[plain]);
      slot->set_owner_key(key);
      slot->forget_owner();
    }
    note_touch(AnyFeatures{has_parts_, epoch_.has_traffic, epoch_.has_links},
               slot->halves[plain % 2], parts, counter_.refined()[plain], position);
    ++epoch_.touches;
    if (is_last) break;
    ++epoch_.spills;
    if (epoch_.has_links) spills_.push_back(position);
  }
  lines_done_ = 0;
  return true;
}

// For an access whose site, in the batch, has that guess.
[[gnu::always_inline]] inline bool EpochBuilder::is_in_guessed_fields(
    Half& half, const SiteCounter::Guess& guess, const SiteId* site) {
  return guess.owner_key == half.owner_key + SiteCounter::kTestsOffset &&
         counter_.passes(*site,
                         addresses_[site - plain_sites_] - slots_.details(half.slot()).origin);
}

// Takes touches for as long as they need no call, and returns the position of the next. `keys` and
// `sites` are those of the first. In a function of its own, this loop has what it needs in
// registers.
template <bool TestsOffsets, class Features>
[[gnu::noinline, gnu::aligned(64)]] size_t EpochBuilder::add_touches(Features features,
                                                                     const uint64_t* keys,
                                                                     const SiteId* sites,
                                                                     size_t position) {
  constexpr size_t kEach = 4;
  SiteCounter::Guess* const guesses = counter_.guesses();
  const uint32_t weight = epoch_.counted ? 1 : 0;
  const auto advance = [&](size_t count) {
    keys += count;
    sites += count;
    position += count;
    // The compiler would derive more counters than it has registers for.
    __asm__("" : "+r"(keys), "+r"(sites), "+r"(position));
  };
  // The touch must have its line's visit. This returns false if its owner is not the guessed one.
  const auto take = [&](size_t k, Half & half) __attribute__((always_inline)) {
    const size_t site = sites[k];
    const uint64_t parts = features.has_parts ? keys[k + Prepared::kParts] : 0;
    if ((half.foreign_parts & parts) != 0) [[unlikely]] {
      return false;
    }
    if (guesses[site].owner_key != half.owner_key) [[unlikely]] {
      if (!TestsOffsets || !is_in_guessed_fields(half, guesses[site], &sites[k])) return false;
    }
    guesses[site].accesses += weight;
    note_touch(features, half, parts, features.has_traffic ? counter_.refined()[site] : 0,
               position + k);
    return true;
  };
  while (true) {
    Half* half = nullptr;
    for (;; advance(kEach)) {
#pragma GCC unroll 4
      for (size_t k = 0; k < kEach; ++k) {
        half = std::bit_cast<Half*>(keys[k + Prepared::kHalves]);
        if (half->key != keys[k]) [[unlikely]] {
          advance(k);
          goto first_touch;
        }
        if (!take(k, *half)) return position + k;
      }
    }
  first_touch:
    const uint64_t key = keys[0];
    const uint64_t known_key = half->key;
    const bool is_dormant = known_key == key + Slot::kDormant;
    if (!is_dormant && (key == Slot::kNoAccessKey || half->slot().has_visit())) return position;
    // Where visits are frequent, the next ones' slots have left the first cache.
    __builtin_prefetch(std::bit_cast<Half*>(keys[Prepared::kHalves + 6]));
    __builtin_prefetch(std::bit_cast<Half*>(keys[Prepared::kHalves + 7]));
    const unsigned page_shift = page_sizes_.known_shift_of(key - 1);
    Slot& slot = half->slot();
    if (page_shift == PageSizes::kUnknown ||
        !begin_visit(slot, {key - 1, page_shift, sites, position}))
      return position;
    if (!is_dormant) slots_.give(slot, key - 1, *sites);
    slot.set_key(key);
    if (!take(0, *half)) return position;
    advance(1);
  }
}

// Takes prepared accesses. It stops early at one that needs add_by_lines(), or that the epoch has
// no room for.
template <class Features>
inline size_t EpochBuilder::add_usual(Features features, size_t first, size_t end) {
  size_t position = epoch_.touches;
  const size_t offset = first - position;
  // A key that never matches follows the last access, so the loop needs no other end.
  const uint64_t next_key =
      std::exchange(prepared_.keys[end - prepared_.first], Slot::kNoAccessKey);
  const auto keys = [&] { return &prepared_.keys[position + offset - prepared_.first]; };
  const auto sites = [&] { return plain_sites_ + (position + offset); };
  while (true) {
    position = rounds_with_fields_ > 0 ? add_touches<true>(features, keys(), sites(), position)
                                       : add_touches<false>(features, keys(), sites(), position);
    Half& half = *std::bit_cast<Half*>(keys()[Prepared::kHalves]);
    if (half.key != *keys()) break;
    const SiteId site = *sites();
    SiteCounter::Guess& guess = counter_.guesses()[site];
    const uint64_t parts = features.has_parts ? keys()[Prepared::kParts] : 0;
    if ((half.foreign_parts & parts) == 0 && is_in_guessed_fields(half, guess, sites())) {
      ++offset_tests_;
    } else {
      settle_owner(half.slot(), position + offset);
    }
    guess.accesses += epoch_.counted ? 1 : 0;
    note_touch(features, half, parts, counter_.refined()[site], position++);
  }
  prepared_.keys[end - prepared_.first] = next_key;
  epoch_.touches = position;
  return position + offset;
}

size_t EpochBuilder::add(size_t first, size_t end) {
  size_t next = first;
  const auto add_with = [&](auto features) {
    with_best_isa([this, &next, features, end](auto isa) {
      const size_t first_visit = epoch_.visits;
      size_t i = next;
      while (i < end) {
        if (i == prepared_.end) prepare<decltype(isa)::kBytes>(features, i);
        i = add_usual(features, i,
                      std::min({end, prepared_.end, i + most_touches() - epoch_.touches}));
        if (i == end || i == prepared_.end) continue;
        if (!add_by_lines(i)) break;
        ++i;
      }
      find_paths(isa, first_visit);
      next = i;
    });
  };
  const auto add_with_links = [&]<bool kHasLinks>(std::bool_constant<kHasLinks>) {
    if (!has_parts_) return add_with(KnownFeatures<false, false, kHasLinks>{});
    if (!epoch_.has_traffic) return add_with(KnownFeatures<true, false, kHasLinks>{});
    add_with(KnownFeatures<true, true, kHasLinks>{});
  };
  epoch_.has_links ? add_with_links(std::true_type{}) : add_with_links(std::false_type{});
  return next;
}

}  // namespace footfall
