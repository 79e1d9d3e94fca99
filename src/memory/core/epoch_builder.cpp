#include "memory/core/epoch_builder.h"

#include <cstddef>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

// A key is a line plus 1, with its object above that.
constexpr unsigned kKeyLineBits = 32 + SiteTable::kObjectShift;
// These two are never a line's key. An access has the first if it needs the slowest path, and a
// slot has the second if its line has no key.
constexpr uint64_t kNoAccessKey = UINT64_MAX;
constexpr uint64_t kNoSlotKey = UINT64_MAX - 1;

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

// These two take numbers or vectors of them.

// Lines of one page get neighbouring slots, so that a sweep goes through the table in order. `low`
// is the low half of a line, and `page` that of the line divided by 64.
template <class T>
void find_slot(const T& low, const T& page, unsigned bits, T& slot) {
  slot = (low + (page * 0x9e3779b1 >> (32 - bits))) & ((1U << bits) - 1);
}

// The parts from one byte of a cache line to another.
template <class T>
void find_parts(const T& first_byte, const T& last_byte, uint64_t shift, T& parts) {
  parts = ((T{} + 2) << (last_byte >> shift & 63)) - ((T{} + 1) << (first_byte >> shift));
}

}  // namespace

void SiteTable::update(const Catalog& catalog, size_t count) {
  const size_t known = sizes.size();
  accesses.grow(count);
  traits.grow(accesses.size());
  sizes.grow(accesses.size());
  for (size_t id = known; id < sizes.size(); ++id) {
    const Site& site = catalog.site(id);
    sizes[id] = site.size;
    has_objects |= site.object != 0;
    traits[id] = site.object << kObjectShift | (is_write(id) ? kWrites : 0) |
                 (site.size - 1 > kSizeMask ? kIsLarge : site.size - 1);
  }
}

EpochBuilder::EpochBuilder(const MemoryConfig& config, SiteTable& sites)
    : sites_(sites),
      line_shift_(std::countr_zero(config.cache_line_bytes)),
      has_parts_(config.explains),
      cache_sets_(config.sets_of(config.caches.at(0))),
      tlb_sets_(config.tlb.sets()),
      cache_ways_(static_cast<Load>(std::min<size_t>(config.caches[0].ways, kMaxEpochVisits))),
      tlb_ways_(static_cast<Load>(std::min<size_t>(config.tlb.ways, kMaxEpochVisits))),
      page_sizes_(config) {
  reset_sets();
}

void EpochBuilder::reset_sets() {
  cache_room_.fill(cache_ways_);
  tlb_room_.fill(tlb_ways_);
  // Each place gets the number of a page that belongs elsewhere. Page 0 belongs in the first 64.
  std::fill(seen_pages_.begin() + 64, seen_pages_.end(), 0);
  std::fill_n(seen_pages_.begin(), 64, 64);
}

template <size_t VectorBytes>
inline void EpochBuilder::describe(const uint64_t* addresses, size_t count) {
  using Wide = Vector<uint64_t, VectorBytes>;
  using Narrow = Vector<uint32_t, VectorBytes / 2>;
  constexpr size_t kLanes = VectorBytes / sizeof(uint64_t);
  const uint64_t line_shift = line_shift_;
  const uint64_t line_end = (uint64_t{1} << line_shift) - 1;
  const uint64_t shift = part_shift(line_end + 1);
  const uint64_t unkeyed_lines = unkeyed_lines_;
  const auto describe_lanes = [&](size_t at, const uint64_t* from) {
    Wide address;
    std::memcpy(&address, from, sizeof address);
    const Narrow narrow_traits = *reinterpret_cast<const Narrow*>(&traits_[at]);
    const Wide traits = __builtin_convertvector(narrow_traits, Wide);
    const Wide line = address >> line_shift;
    const Wide first_byte = address & line_end;
    const Wide last_byte = first_byte + (traits & SiteTable::kSizeMask);
    const Wide trouble =
        last_byte >> line_shift | (line & unkeyed_lines) | (traits & SiteTable::kIsLarge);
    *reinterpret_cast<Wide*>(&keys_[at]) =
        trouble != 0 ? Wide{} + kNoAccessKey
                     : line + 1 + (traits >> SiteTable::kObjectShift << kKeyLineBits);
    find_parts(first_byte, last_byte, shift, *reinterpret_cast<Wide*>(&parts_[at]));
    Narrow slot;
    find_slot(__builtin_convertvector(line, Narrow), __builtin_convertvector(line >> 6, Narrow),
              kSlotBits, slot);
    *reinterpret_cast<Narrow*>(&places_[at]) =
        slot * uint32_t{sizeof(Slot)} +
        (narrow_traits & SiteTable::kWrites) / (SiteTable::kWrites / uint32_t{sizeof(uint64_t)});
  };
  size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    // The next accesses are likely to follow these, in another core's cache.
    __builtin_prefetch(addresses + at + kMostPrepared);
    __builtin_prefetch(site_ids_ + at + kMostPrepared);
    describe_lanes(at, addresses + at);
  }
  if (at == count) return;
  std::array<uint64_t, kLanes> rest{};
  std::copy(addresses + at, addresses + count, rest.begin());
  describe_lanes(at, rest.data());
}

void EpochBuilder::prepare(const AccessBatch& batch, size_t first, size_t end) {
  addresses_ = &batch.addresses[first];
  site_ids_ = &batch.sites[first];
  if (first == 0) paths_ = batch.paths;
  first_prepared_ = first;
  unkeyed_lines_ = UINT64_MAX << (sites_.has_objects ? kKeyLineBits - 1 : 63);
  const uint64_t weight = batch.counted ? 1 : 0;
  for_each_loaded(site_ids_, end - first,
                  [weight, accesses = sites_.accesses.data(), traits = sites_.traits.data(),
                   out = traits_.data()](size_t i, size_t site) {
                    accesses[site] += weight;
                    out[i] = traits[site];
                  });
  with_best_isa([this, count = end - first](auto isa) {
    describe<decltype(isa)::kBytes>(addresses_, count);
  });
}

uint64_t EpochBuilder::key_of(uint64_t line, ObjectId object) const {
  return (line & unkeyed_lines_) != 0 ? kNoSlotKey : line + 1 + (uint64_t{object} << kKeyLineBits);
}

// Returns false if the epoch has no room for the visit. `number` is that of its slot, and `index`
// that of a prepared access.
inline bool EpochBuilder::begin_visit(size_t number, uint64_t line, size_t index, size_t position) {
  const uint64_t page_shift = page_sizes_.shift_of(line);
  const uint64_t page = line >> page_shift;
  // Pages of different sizes have different places here, even if their numbers are equal.
  uint64_t& seen = seen_pages_[(page + page_shift) % seen_pages_.size()];
  Load& cache_room = cache_room_[cache_sets_.of(line) % kCountedSets];
  Load& tlb_room = tlb_room_[tlb_sets_.of(page) % kCountedSets];
  const int visits_left = static_cast<int>(kMaxEpochVisits - 1 - epoch_.visits);
  const int lines_left = cache_room - 1;
  const int pages_left = tlb_room - (seen != page ? 1 : 0);
  if ((visits_left | lines_left | pages_left) < 0) [[unlikely]] {
    return false;
  }
  seen = page;
  cache_room = static_cast<Load>(lines_left);
  tlb_room = static_cast<Load>(pages_left);
  const uint16_t visit = epoch_.visits++;
  extras_[visit] = {0, static_cast<uint16_t>(number), visit};
  Visit& begun = visits_[visit];
  begun.line = line;
  begun.site = site_ids_[index];
  begun.path = index;  // find_paths() replaces it.
  begun.first = position;
  begun.page_shift = page_shift;
  return true;
}

// Gives the slot to the visit that has just begun.
inline void EpochBuilder::fill(Slot& slot, uint64_t key, ObjectId object) const {
  slot.keys = {key, key};
  slot.parts = {};
  slot.times = {};
  slot.names[0].detail = epoch_.visits - 1;
  slot.names[1].detail = object;
}

// For a slot that is in use. Returns false if the line has no visit yet.
bool EpochBuilder::claim_taken(Slot& slot, uint64_t line, ObjectId object) {
  if (visits_[slot.visit()].line != line) {
    size_t other = extras_[slot.visit()].next_in_slot;
    while (other != slot.visit() && visits_[other].line != line)
      other = extras_[other].next_in_slot;
    if (other == slot.visit()) return false;
    displaced_[slot.visit()] = slot;
    slot = displaced_[other];
  }
  if (slot.object() == object) return true;
  const uint32_t earlier = std::exchange(extras_[slot.visit()].earlier_object, slot.object() + 1);
  if (earlier != object + 1 && epoch_.counted) further_owners_.push_back({slot.visit(), object});
  slot.names[1].detail = object;
  slot.keys.fill(key_of(line, object));
  return true;
}

// Makes a slot that of this line and object. Returns false if the epoch has no room for that.
[[gnu::noinline]] bool EpochBuilder::claim(size_t number, uint64_t line, ObjectId object,
                                           size_t index, size_t position) {
  Slot& slot = slots_[number];
  const bool is_taken = slot.keys[0] != 0;
  if (is_taken && claim_taken(slot, line, object)) return true;
  if (!begin_visit(number, line, index, position)) return false;
  if (is_taken) {
    displaced_[slot.visit()] = slot;
    std::swap(extras_[epoch_.visits - 1].next_in_slot, extras_[slot.visit()].next_in_slot);
  }
  fill(slot, key_of(line, object), object);
  return true;
}

template <class Features>
inline void EpochBuilder::note_touch(Features features, char* table, size_t place, uint64_t parts,
                                     SiteId site, size_t position) {
  auto& times = *reinterpret_cast<Slot::Times*>(table + place + offsetof(Slot, times));
  if (features.has_parts)
    *reinterpret_cast<uint64_t*>(table + place + offsetof(Slot, parts)) |= parts;
  times.last = position + 1;
  if (features.has_traffic) {
    ++times.count;
    reinterpret_cast<Slot::Names*>(table + place + offsetof(Slot, names))->last_site = site;
  }
  if (features.has_links) {
    auto& slot = *reinterpret_cast<Slot*>(table + place / sizeof(Slot) * sizeof(Slot));
    links_[position] = std::exchange(slot.times[0].latest, position + 1);
  }
}

// Stops early at an access that has no key, or whose visit the epoch has no room for. This and
// add_by_lines() take indexes of prepared accesses.
template <class Features>
inline size_t EpochBuilder::add_plain(Features features, size_t i, size_t end) {
  char* const table = reinterpret_cast<char*>(slots_.data());
  const size_t position_of_first = epoch_.touches - i;
  const auto note = [&](size_t at, size_t place) {
    note_touch(features, table, place, parts_[at], features.has_traffic ? site_ids_[at] : 0,
               position_of_first + at);
  };
  // Takes the access that far ahead if its key is in its slot, and otherwise moves on to it.
  const auto hit = [&](size_t ahead, size_t place) {
    if (*reinterpret_cast<const uint64_t*>(table + place) != keys_[i + ahead]) [[unlikely]] {
      i += ahead;
      return false;
    }
    note(i + ahead, place);
    return true;
  };
  // A load after a store may have to wait for that store's address, so the places are loaded first.
  const auto hit_four = [&] {
    std::array<size_t, 4> places{places_[i], places_[i + 1], places_[i + 2], places_[i + 3]};
    __asm__ volatile("" : "+r"(places[0]), "+r"(places[1]), "+r"(places[2]), "+r"(places[3]));
    return hit(0, places[0]) && hit(1, places[1]) && hit(2, places[2]) && hit(3, places[3]);
  };
  // A key that never matches follows the last access, so the loop needs no other end.
  const uint64_t next_key = std::exchange(keys_[end], kNoAccessKey);
  while (true) {
    while (hit_four()) i += 4;
    if (keys_[i] == kNoAccessKey) break;
    const size_t place = places_[i];
    const size_t number = place / sizeof(Slot);
    Slot& slot = *reinterpret_cast<Slot*>(table + number * sizeof(Slot));
    const uint64_t line = addresses_[i] >> line_shift_;
    const ObjectId object = traits_[i] >> SiteTable::kObjectShift;
    if (slot.keys[0] == 0) [[likely]] {
      if (!begin_visit(number, line, i, position_of_first + i)) break;
      fill(slot, keys_[i], object);
    } else if (!claim(number, line, object, i, position_of_first + i)) {
      break;
    }
    note(i++, place);
  }
  keys_[end] = next_key;
  epoch_.touches = position_of_first + i;
  return i;
}

// Takes any access, one line at a time. Returns false if the epoch has no room for all of it.
[[gnu::noinline]] bool EpochBuilder::add_by_lines(size_t index) {
  const SiteId site = site_ids_[index];
  const ObjectId object = traits_[index] >> SiteTable::kObjectShift;
  const uint64_t line_end = (uint64_t{1} << line_shift_) - 1;
  const uint64_t start = addresses_[index];
  const uint64_t stop = start + std::min<uint64_t>(sites_.sizes[site] - 1, ~start);
  for (;; ++lines_done_) {
    const uint64_t line = (start >> line_shift_) + lines_done_;
    uint32_t number = 0;
    find_slot<uint32_t>(line, line >> 6, kSlotBits, number);
    const size_t position = epoch_.touches;
    if (position == kMaxEpochTouches || !claim(number, line, object, index, position)) return false;
    const bool is_last = line == stop >> line_shift_;
    uint64_t parts = 0;
    find_parts<uint64_t>(lines_done_ == 0 ? start & line_end : 0,
                         is_last ? stop & line_end : line_end, part_shift(line_end + 1), parts);
    note_touch(AnyFeatures{has_parts_, epoch_.has_traffic, epoch_.has_links},
               reinterpret_cast<char*>(slots_.data()),
               number * sizeof(Slot) + (site & 1) * sizeof(uint64_t), parts, site, position);
    ++epoch_.touches;
    if (is_last) break;
    ++epoch_.spills;
    if (epoch_.has_links) spills_.push_back(position);
  }
  lines_done_ = 0;
  return true;
}

void EpochBuilder::find_paths(size_t first_visit) {
  static constexpr PathChange kNoPath;
  const PathChange* change = paths_.empty() ? &kNoPath : paths_.data();
  const PathChange* const last = paths_.empty() ? change : &paths_.back();
  const size_t first_prepared = first_prepared_;
  PathId highest = path_count_ - 1;
  for (size_t k = first_visit, count = epoch_.visits; k < count;) {
    while (change != last && change[1].position <= first_prepared + visits_[k].path) ++change;
    const size_t end = change != last ? change[1].position - first_prepared : SIZE_MAX;
    const PathId path = change->path;
    highest = std::max(highest, path);
    for (; k < count && visits_[k].path < end; ++k) visits_[k].path = path;
  }
  path_count_ = highest + 1;
  paths_ = {change, last + 1};
}

size_t EpochBuilder::add(size_t first, size_t end) {
  const size_t first_visit = epoch_.visits;
  size_t next = first - first_prepared_;
  const auto add_all = [&](auto features) {
    with_best_isa([this, &next, features, end = end - first_prepared_](auto) {
      size_t i = next;
      while (i < end) {
        i = add_plain(features, i, std::min<size_t>(end, i + kMaxEpochTouches - epoch_.touches));
        if (i == end || !add_by_lines(i)) break;
        ++i;
      }
      next = i;
    });
  };
  const auto add_with = [&]<bool kHasLinks>(std::bool_constant<kHasLinks>) {
    if (!has_parts_) return add_all(KnownFeatures<false, false, kHasLinks>{});
    if (!epoch_.has_traffic) return add_all(KnownFeatures<true, false, kHasLinks>{});
    add_all(KnownFeatures<true, true, kHasLinks>{});
  };
  epoch_.has_links ? add_with(std::true_type{}) : add_with(std::false_type{});
  if (has_parts_) find_paths(first_visit);
  return first_prepared_ + next;
}

inline const EpochBuilder::Slot& EpochBuilder::state_of(size_t visit) const {
  const Slot& slot = slots_[extras_[visit].slot];
  return slot.visit() == visit ? slot : displaced_[visit];
}

void EpochBuilder::put_traffic(Traffic* out, const Mappings& mappings) {
  const bool has_shared_memory = mappings.has_shared_memory();
  Mappings::Area area;
  for (size_t k = 0; k < epoch_.visits; ++k) {
    const Slot& slot = state_of(k);
    const size_t kind = slot.times[1].count != 0 ? 1 : 0;
    out[k] = {slot.parts[kind], 0, slot.times[kind].count, slot.names[kind].last_site};
    if (!has_shared_memory) continue;
    const uint64_t address = visits_[k].line << line_shift_;
    if (address < area.start || address >= area.end) area = mappings.at(address);
    if (area.kind.shared_origin != 0) out[k].shared_line = area.kind.shared_origin + address;
  }
}

void EpochBuilder::close(EpochBatch& out, const Mappings& mappings) {
  epoch_.first_visit = std::exchange(out.visit_count, out.visit_count + epoch_.visits);
  out.visits.grow(out.visit_count);
  out.path_count = std::max<size_t>(out.path_count, path_count_);
  if (epoch_.has_traffic) {
    out.traffic.grow(out.visit_count);
    put_traffic(&out.traffic[epoch_.first_visit], mappings);
  }
  Visit* const visits = &out.visits[epoch_.first_visit];
  Slot* const slots = slots_.data();
  const size_t count = epoch_.visits;
  for (size_t k = 0; k < count; ++k) {
    Slot& own = slots[extras_[k].slot];
    const Slot& slot = own.visit() == k ? own : displaced_[k];
    Visit& visit = visits_[k];
    visit.parts = slot.parts[0] | slot.parts[1];
    visit.last = std::max(slot.times[0].last, slot.times[1].last) - 1;
    visit.writes = slot.times[1].last != 0 ? 1 : 0;
    own.keys = {};
  }
  std::copy_n(visits_.begin(), count, visits);
  if (epoch_.has_links) {
    epoch_.first_link = std::exchange(out.link_count, out.link_count + epoch_.touches);
    out.links.grow(out.link_count);
    std::copy_n(links_.begin(), epoch_.touches, &out.links[epoch_.first_link]);
    epoch_.first_spill = out.spills.size();
    out.spills.insert(out.spills.end(), spills_.begin(), spills_.end());
  }
  epoch_.first_further_owner = out.further_owners.size();
  epoch_.further_owners = further_owners_.size();
  out.further_owners.insert(out.further_owners.end(), further_owners_.begin(),
                            further_owners_.end());
  out.steps.emplace_back(epoch_);

  epoch_.touches = epoch_.visits = epoch_.spills = 0;
  reset_sets();
  spills_.clear();
  further_owners_.clear();
}

}  // namespace footfall
