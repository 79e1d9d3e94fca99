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
constexpr uint64_t kNoAccessKey = ~uint64_t{0};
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

// Lines of one page get neighbouring slots, so that a sweep goes through the table in order.
constexpr uint32_t kPageMixer = 0x9e3779b1;
constexpr unsigned kPageLineBits = 6;

// The parts from one byte of a cache line to another. It takes numbers or vectors of them.
template <class T>
void find_parts(const T& first_byte, const T& last_byte, uint64_t shift, T& parts) {
  parts = ((T{} + 2) << (last_byte >> shift & 63)) - ((T{} + 1) << (first_byte >> shift));
}

// Lines or pages of one set are equal in these bits.
uint64_t set_mask(uint64_t sets, uint64_t most) { return std::min(sets & -sets, most) - 1; }

}  // namespace

void SiteTable::update(const Catalog& catalog, size_t count) {
  const size_t known = sizes_.size();
  entries_.grow(count);
  sizes_.grow(count);
  for (size_t id = known; id < count; ++id) {
    const Site& site = catalog.site(id);
    sizes_[id] = site.size;
    has_objects_ |= site.object != 0;
    entries_[id].traits = site.object << kObjectShift | (is_write(id) ? kWrites : 0) |
                          std::min(site.size - 1, kSizeMask);
  }
}

void SiteTable::look_up(std::span<const SiteId> sites, bool is_counted, uint32_t* traits) {
  if (in_entries_ + sites.size() > UINT32_MAX) accesses();
  in_entries_ += sites.size();
  const uint32_t weight = is_counted ? 1 : 0;
  for_each_loaded(sites.data(), sites.size(),
                  [weight, entries = entries_.data(), traits](size_t i, size_t site) {
                    traits[i] = entries[site].traits;
                    entries[site].accesses += weight;
                  });
}

const std::vector<uint64_t>& SiteTable::accesses() {
  accesses_.resize(entries_.size());
  for (size_t site = 0; site < entries_.size(); ++site)
    accesses_[site] += std::exchange(entries_[site].accesses, 0);
  in_entries_ = 0;
  return accesses_;
}

EpochBuilder::EpochBuilder(const MemoryConfig& config, SiteTable& sites)
    : sites_(sites),
      line_shift_(std::countr_zero(config.cache_line_bytes)),
      has_parts_(config.explains),
      cache_set_mask_(set_mask(config.sets_of(config.caches.at(0)), kCountedSets)),
      tlb_set_mask_(set_mask(config.tlb.sets(), kCountedSets)),
      cache_ways_(static_cast<int8_t>(std::min<size_t>(config.caches[0].ways, INT8_MAX))),
      tlb_ways_(static_cast<int8_t>(std::min<size_t>(config.tlb.ways, INT8_MAX))),
      page_sizes_(config) {
  reset_sets();
}

inline void EpochBuilder::reset_sets() {
  std::memset(cache_room_.data(), cache_ways_, cache_set_mask_ + 1);
  std::memset(tlb_room_.data(), tlb_ways_, tlb_set_mask_ + 1);
  if (++epoch_number_ < seen_pages_.size()) return;
  seen_pages_.fill(0);
  epoch_number_ = 1;
}

template <size_t VectorBytes>
inline void EpochBuilder::describe(const uint64_t* addresses, size_t count) {
  using Wide = Vector<uint64_t, VectorBytes>;
  using Halves = Vector<uint32_t, VectorBytes>;
  constexpr size_t kLanes = VectorBytes / sizeof(uint64_t);
  const uint64_t line_shift = line_shift_;
  const uint64_t line_end = (uint64_t{1} << line_shift) - 1;
  const uint64_t beyond_line = ~std::min<uint64_t>(line_end, SiteTable::kSizeMask / 2);
  const uint64_t shift = part_shift(line_end + 1);
  const uint64_t unkeyed_lines = unkeyed_lines_;
  const SiteId* const sites = site_ids_;
  const auto describe_lanes = [&](size_t at, const uint64_t* from) {
    Wide address;
    std::memcpy(&address, from, sizeof address);
    Wide traits;
    load_widened(&traits_[at], traits);
    const Wide line = address >> line_shift;
    const Wide first_byte = address & line_end;
    const Wide last_byte = first_byte + (traits & SiteTable::kSizeMask);
    const Wide key = line + 1 + (traits >> SiteTable::kObjectShift << kKeyLineBits);
    const Wide trouble = (last_byte & beyond_line) | (line & unkeyed_lines);
    *reinterpret_cast<Wide*>(&prepared_.keys[at]) = trouble != 0 ? Wide{} + kNoAccessKey : key;
    find_parts(first_byte, last_byte, shift, *reinterpret_cast<Wide*>(&prepared_.parts[at]));
    // Only the low half of each lane matters from here on.
    const Halves mixed = reinterpret_cast<Halves>(line >> kPageLineBits) * kPageMixer;
    const Wide slot = (line + reinterpret_cast<Wide>(mixed >> (32 - kSlotBits))) % kSlots;
    const Wide kind = (traits & SiteTable::kWrites) / (SiteTable::kWrites / sizeof(uint64_t));
    *reinterpret_cast<Wide*>(&prepared_.places[at]) = slot * sizeof(Slot) | kind;
  };
  size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    // The next accesses are likely to follow these, in another core's cache.
    __builtin_prefetch(addresses + at + kMostPrepared);
    __builtin_prefetch(sites + at + kMostPrepared);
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
  if (first == 0) path_changes_ = batch.paths;
  first_prepared_ = first;
  unkeyed_lines_ = UINT64_MAX << (sites_.has_objects() ? kKeyLineBits - 1 : 63);
  sites_.look_up({site_ids_, end - first}, batch.counted, traits_.data());
  with_best_isa([this, count = end - first](auto isa) {
    describe<decltype(isa)::kBytes>(addresses_, count);
  });
}

uint64_t EpochBuilder::key_of(uint64_t line, ObjectId object) const {
  return (line & unkeyed_lines_) != 0 ? kNoSlotKey : line + 1 + (uint64_t{object} << kKeyLineBits);
}

// Returns false if the epoch has no room for the visit, and must then be closed. `start` is that of
// its slot in bytes, and `index` that of a prepared access.
inline bool EpochBuilder::begin_visit(size_t visit, size_t start, uint64_t line, size_t index,
                                      size_t position) {
  if (visit == kMaxEpochVisits || --cache_room_[line & cache_set_mask_] < 0) [[unlikely]] {
    return false;
  }
  const uint64_t page_shift = page_sizes_.shift_of(line);
  const uint64_t page = line >> page_shift;
  // Pages of different sizes have different places here, even if their numbers are equal.
  const uint64_t mark = page / seen_pages_.size() * seen_pages_.size() + epoch_number_;
  const uint64_t seen = std::exchange(seen_pages_[(page + page_shift) % seen_pages_.size()], mark);
  int8_t& tlb_room = tlb_room_[page & tlb_set_mask_];
  tlb_room = static_cast<int8_t>(tlb_room - (seen != mark ? 1 : 0));
  if (tlb_room < 0) [[unlikely]] {
    return false;
  }
  lines_[visit] = line;
  first_sites_[visit] = site_ids_[index];
  paths_[visit] = index;  // find_paths() replaces it.
  firsts_[visit] = position;
  page_shifts_[visit] = page_shift;
  states_[visit] = start;
  return true;
}

// Moves the visit that has the slot to its waiting place, and leaves the slot empty for another.
void EpochBuilder::displace(size_t number, size_t by) {
  const uint32_t visit = slots_[number].visit();
  slots_[kSlots + visit] = std::exchange(slots_[number], {});
  states_[visit] = (kSlots + visit) * sizeof(Slot);
  extras_[by].next_in_slot = visit + 1;
}

// For a slot that is in use. Returns false if the line has no visit yet.
bool EpochBuilder::claim_taken(size_t number, uint64_t line, ObjectId object) {
  Slot& slot = slots_[number];
  has_extras_ = true;
  if (lines_[slot.visit()] != line) {
    uint32_t* link = &extras_[slot.visit()].next_in_slot;
    while (*link != 0 && lines_[*link - 1] != line) link = &extras_[*link - 1].next_in_slot;
    if (*link == 0) return false;
    const uint32_t visit = *link - 1;
    *link = extras_[visit].next_in_slot;
    displace(number, visit);
    slot = slots_[kSlots + visit];
    states_[visit] = number * sizeof(Slot);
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
  if (is_taken && claim_taken(number, line, object)) return true;
  if (!begin_visit(epoch_.visits, number * sizeof(Slot), line, index, position)) return false;
  if (is_taken) displace(number, epoch_.visits);
  slot.keys.fill(key_of(line, object));
  slot.names[0].detail = epoch_.visits++;
  slot.names[1].detail = object;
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
  // Every prepared column is at a fixed distance from this, so the loop needs only one counter.
  const uint64_t* next = &prepared_.keys[i];
  constexpr size_t kParts = offsetof(Prepared, parts) / sizeof *next;
  constexpr size_t kPlaces = offsetof(Prepared, places) / sizeof *next;
  size_t position = epoch_.touches;
  size_t visit = epoch_.visits;
  size_t place = next[kPlaces];
  const auto held = [&] { return *reinterpret_cast<const uint64_t*>(table + place); };
  const auto index = [&] { return static_cast<size_t>(next - prepared_.keys.data()); };
  const auto note = [&] {
    // A load after a store may have to wait for that store's address, so this one comes first.
    size_t next_place = next[kPlaces + 1];
    __asm__ volatile("" : "+r"(next_place));
    note_touch(features, table, std::exchange(place, next_place), next[kParts],
               features.has_traffic ? site_ids_[index()] : 0, position++);
    ++next;
    __asm__("" : "+r"(next), "+r"(position));  // The compiler would derive many more counters.
  };
  // A key that never matches follows the last access, so the loop needs no other end.
  const uint64_t next_key = std::exchange(prepared_.keys[end], kNoAccessKey);
  for (;; note()) {
    if (held() == *next) [[likely]] {
      note();
      if (held() == *next) [[likely]] {
        continue;
      }
    }
    const uint64_t key = *next;
    if (key == kNoAccessKey) break;
    // Where visits are frequent, the next ones' slots have left the first cache.
    __builtin_prefetch(table + next[kPlaces + 6]);
    __builtin_prefetch(table + next[kPlaces + 7]);
    const size_t at = index();
    const uint64_t line = addresses_[at] >> line_shift_;
    const ObjectId object = traits_[at] >> SiteTable::kObjectShift;
    if (held() != 0) [[unlikely]] {
      epoch_.visits = visit;
      const bool has_slot = claim(place / sizeof(Slot), line, object, at, position);
      visit = epoch_.visits;
      if (has_slot) continue;
      break;
    }
    const size_t start = place & ~(sizeof(Slot) - 1);
    if (!begin_visit(visit, start, line, at, position)) break;
    Slot& slot = *reinterpret_cast<Slot*>(table + start);
    slot.keys = {key, key};
    slot.names[0].detail = visit++;
    slot.names[1].detail = object;
  }
  prepared_.keys[end] = next_key;
  epoch_.touches = position;
  epoch_.visits = visit;
  return index();
}

// Takes any access, one line at a time. Returns false if the epoch has no room for all of it.
[[gnu::noinline]] bool EpochBuilder::add_by_lines(size_t index) {
  const SiteId site = site_ids_[index];
  const ObjectId object = traits_[index] >> SiteTable::kObjectShift;
  const uint64_t line_end = (uint64_t{1} << line_shift_) - 1;
  const uint64_t start = addresses_[index];
  const uint64_t stop = start + std::min<uint64_t>(sites_.sizes()[site] - 1, ~start);
  for (;; ++lines_done_) {
    const uint64_t line = (start >> line_shift_) + lines_done_;
    const uint32_t mixed = static_cast<uint32_t>(line >> kPageLineBits) * kPageMixer;
    const size_t number = (line + (mixed >> (32 - kSlotBits))) % kSlots;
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
  const PathChange* change = path_changes_.empty() ? &kNoPath : path_changes_.data();
  const PathChange* const last = path_changes_.empty() ? change : &path_changes_.back();
  const size_t count = epoch_.visits;
  const size_t first_prepared = first_prepared_;
  PathId highest = path_count_ - 1;
  size_t k = first_visit;
  for (; k < count && change != last; ++k) {
    const size_t position = first_prepared + paths_[k];
    // Several changes between two visits are usual, so this passes them without a branch for each.
    constexpr ptrdiff_t kAtOnce = 4;
    while (last - change >= kAtOnce && change[kAtOnce].position <= position) change += kAtOnce;
    if (last - change >= kAtOnce) [[likely]] {
      change += static_cast<int>(change[1].position <= position) +
                static_cast<int>(change[2].position <= position) +
                static_cast<int>(change[3].position <= position);
    } else {
      while (change != last && change[1].position <= position) ++change;
    }
    highest = std::max(highest, paths_[k] = change->path);
  }
  std::fill(paths_.begin() + k, paths_.begin() + count, change->path);
  path_count_ = std::max(highest, change->path) + 1;
  path_changes_ = {change, last + 1};
}

size_t EpochBuilder::add(size_t first, size_t end) {
  const size_t first_visit = epoch_.visits;
  size_t next = first - first_prepared_;
  const auto add_all = [&](auto features) {
    with_best_isa([this, &next, features, end = end - first_prepared_](auto) {
      size_t i = next;
      while (i < end) {
        i = add_plain(features, i, std::min<size_t>(end, i + kMaxEpochTouches - epoch_.touches));
        if (i == end || prepared_.keys[i] != kNoAccessKey || !add_by_lines(i)) break;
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

void EpochBuilder::put_traffic(Traffic* out, const Mappings& mappings) {
  const bool has_shared_memory = mappings.has_shared_memory();
  Mappings::Area area;
  for (size_t k = 0; k < epoch_.visits; ++k) {
    const Slot& slot = slots_[states_[k] / sizeof(Slot)];
    const size_t kind = slot.times[1].count != 0 ? 1 : 0;
    out[k] = {slot.parts[kind], 0, slot.times[kind].count, slot.names[kind].last_site};
    if (!has_shared_memory) continue;
    const uint64_t address = lines_[k] << line_shift_;
    if (address < area.start || address >= area.end) area = mappings.at(address);
    if (area.kind.shared_origin != 0) out[k].shared_line = area.kind.shared_origin + address;
  }
}

// It also empties the slots.
inline void EpochBuilder::put_visits(VisitColumns& out) {
  const size_t count = epoch_.visits;
  const size_t at = epoch_.first_visit;
  char* const table = reinterpret_cast<char*>(slots_.data());
  uint64_t* const parts = &out.parts[at];
  Column<uint16_t> last_reads;
  Column<uint16_t> last_writes;
  for_each_loaded(states_.data(), count, [&](size_t k, size_t place) {
    Slot& slot = *reinterpret_cast<Slot*>(table + place);
    parts[k] = slot.parts[0] | slot.parts[1];
    last_reads[k] = slot.times[0].last;
    last_writes[k] = slot.times[1].last;
    *reinterpret_cast<Vector<char, sizeof(Slot)>*>(&slot) = Vector<char, sizeof(Slot)>{};
  });
  uint16_t* __restrict const lasts = &out.lasts[at];
  uint16_t* __restrict const writes = &out.writes[at];
  for (size_t k = 0; k < padded(count); ++k) {
    lasts[k] = std::max(last_reads[k], last_writes[k]) - 1;
    writes[k] = last_writes[k] != 0 ? 1 : 0;
  }
  std::copy_n(lines_.begin(), count, &out.lines[at]);
  std::copy_n(first_sites_.begin(), count, &out.sites[at]);
  std::copy_n(paths_.begin(), count, &out.paths[at]);
  std::copy_n(firsts_.begin(), count, &out.firsts[at]);
  std::copy_n(page_shifts_.begin(), count, &out.page_shifts[at]);
  if (std::exchange(has_extras_, false)) std::fill_n(extras_.begin(), count, Extra{});
  reset_sets();
}

void EpochBuilder::close(EpochBatch& out, const Mappings& mappings) {
  epoch_.first_visit = std::exchange(out.visit_count, out.visit_count + epoch_.visits);
  out.visits.grow(out.visit_room());
  out.path_count = std::max<size_t>(out.path_count, path_count_);
  if (epoch_.has_traffic) {
    out.traffic.grow(out.visit_count);
    put_traffic(&out.traffic[epoch_.first_visit], mappings);
  }
  with_best_isa([this, &out](auto) { put_visits(out.visits); });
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
  spills_.clear();
  further_owners_.clear();
}

}  // namespace footfall
