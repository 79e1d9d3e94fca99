#include "memory/objects/object_map.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/isa.h"
#include "base/zeroed_array.h"

namespace footfall {

namespace {

constexpr uint64_t kPage = ObjectMap::kPage;
constexpr size_t kLeastShadowsToSweep = 4096;

using Shadow = std::array<uint32_t, kPage / ObjectMap::kGranule>;
constexpr uint64_t kSmallBytes = kPage;  // a small block is smaller than this
constexpr uint64_t kSmallTypedBytes = ObjectMap::kDistanceCode - ObjectMap::kOriginCode;
// So large a block is rid of the empty shadows of earlier ones, which would cut its steady range.
constexpr uint64_t kLeastSweptBytes = 16 * kPage;
constexpr Shadow kNoBlocks{};

uint64_t end_of(uint64_t address, uint64_t bytes) {
  return address + std::min(bytes, ~address - std::min(~address, kPage));
}

}  // namespace

class ObjectMap::Layers {
 public:
  Layers() = default;
  Layers(const Layers& other)
      : regions(other.regions),
        elements(other.elements),
        interiors_(other.interiors_),
        large_(other.large_),
        shadows_(other.shadows_),
        shadowed_pages_(other.shadowed_pages_) {}

  Finder finder() { return {*this, table_.data()}; }

  // A steady range has no page with a shadow. So small blocks end one only as a page gets a shadow.
  RangeMap::Range steady_range_at(uint64_t address) {
    if (entry_of(address / kPage).blocks != kNoBlocks.data()) return {};
    RangeMap::Range range = range_below_shadows(address);
    const auto next = shadowed_pages_.lower_bound(address / kPage);
    if (next != shadowed_pages_.end()) range.end = std::min(range.end, *next * kPage);
    if (next != shadowed_pages_.begin())
      range.start = std::max(range.start, (*std::prev(next) + 1) * kPage);
    return range;
  }

  void note_change(uint64_t start, uint64_t end, bool is_steady = true) {
    if (start >= end) return;
    if (change_count < changes.size()) {
      changes[change_count++] = {start, end, is_steady};
      return;
    }
    OwnerFinder::Change& last = changes.back();
    last = {std::min(last.start, start), std::max(last.end, end),
            last.ends_steady_ranges || is_steady};
  }

  void allocate(uint64_t address, const Block& block) {
    const bool has_elements = block.origin - address < block.bytes;
    const bool is_small = block.bytes < (has_elements ? kSmallTypedBytes : kSmallBytes) &&
                          block.origin % kGranule == 0;
    paint(address, block.bytes, block.owner);
    if (!is_small) {
      large_[address] = block;
      const uint64_t end = end_of(address, block.bytes);
      if (has_elements) note_change(end, elements.add(block.origin, end));
      return;
    }
    if (has_elements) paint_distances(block.origin, address + block.bytes, block.owner);
    const uint32_t code = has_elements && block.origin == address ? kOriginCode : kSizeCode;
    *shadow_at(address) = (code + block.bytes) * kMaxObjects + block.owner;
  }

  Block free(uint64_t address) {
    Block block;
    const uint32_t first = entry_of(address / kPage).blocks[address % kPage / kGranule];
    if (const uint32_t code = first / kMaxObjects; code >= kSizeCode && code < kDistanceCode) {
      const bool is_origin = code >= kOriginCode;
      block = {code - (is_origin ? kOriginCode : kSizeCode), first % kMaxObjects,
               is_origin ? address : 0};
    } else if (const auto found = large_.find(address); found != large_.end()) {
      block = found->second;
      large_.erase(found);
      const uint64_t end = end_of(address, block.bytes);
      if (block.origin != 0) note_change(end, elements.remove(address, end));
    }
    if (block.owner != 0) paint(address, block.bytes, 0);
    return block;
  }

  void drop_blocks(uint64_t start, uint64_t end) {
    const uint64_t first = start / kPage + (start % kPage != 0 ? 1 : 0);
    const uint64_t pages = end / kPage - std::min(first, end / kPage);
    interiors_.paint({first * kPage, (first + pages) * kPage, 0});
    erase_shadows_if(first, first + pages, [](const Shadow&) { return true; });
    note_change(start, elements.remove(start, end));
    invalidate(start, end);
  }

  std::vector<uint64_t> block_starts() const {
    std::vector<uint64_t> starts;
    for (const auto& [address, block] : large_) starts.push_back(address);
    for (const auto& [page, shadow] : shadows_) {
      for (size_t i = 0; i < shadow.size(); ++i) {
        if (const uint32_t code = shadow[i] / kMaxObjects;
            code >= kSizeCode && code < kDistanceCode)
          starts.push_back(page * kPage + i * kGranule);
      }
    }
    return starts;
  }

  // Invalidates the cached lookups for these addresses.
  void invalidate(uint64_t start, uint64_t end) {
    if (start >= end) return;
    const uint64_t first = start / kPage;
    const uint64_t pages = (end - 1) / kPage - first + 1;
    for (uint64_t page = first; page < first + std::min<uint64_t>(pages, kTableEntries); ++page) {
      Entry& entry = table_[page % kTableEntries];
      if (entry.last_address / kPage - first < pages && entry.last_address != 0)
        entry.last_address = 0;
    }
    if (pages > by_byte_.size()) {
      std::erase_if(by_byte_, [&](const auto& entry) { return entry.first - first < pages; });
    } else {
      for (uint64_t page = first; page < first + pages; ++page) by_byte_.erase(page);
    }
    last_uniform_ = {};
  }

  RangeMap regions;
  ElementRanges elements;
  std::array<OwnerFinder::Change, 4> changes{};
  size_t change_count = 0;

 private:
  friend Finder;
  using Entry = PageEntry;

  static bool is_empty(const Shadow& shadow) { return shadow == kNoBlocks; }

  // The caller must invalidate these pages.
  template <class Test>
  void erase_shadows_if(uint64_t first_page, uint64_t end_page, Test test) {
    for (auto page = shadowed_pages_.lower_bound(first_page);
         page != shadowed_pages_.end() && *page < end_page;) {
      if (!test(shadows_.at(*page))) {
        ++page;
        continue;
      }
      shadows_.erase(*page);
      page = shadowed_pages_.erase(page);
    }
  }

  RangeMap::Range range_below_shadows(uint64_t address) const {
    const RangeMap::Range interior = interiors_.find(address);
    const RangeMap::Range below = interior.owner != 0 ? interior : regions.find(address);
    return {std::max(interior.start, below.start), std::min(interior.end, below.end), below.owner};
  }

  Entry& entry_of(uint64_t page) {
    Entry& entry = table_[page % kTableEntries];
    if (entry.last_address != page * kPage + kPage - 1) load(entry, page);
    return entry;
  }

  [[gnu::noinline]] void load(Entry& entry, uint64_t page) {
    const uint64_t start = page * kPage;
    if (start < last_uniform_.start || start >= last_uniform_.end)
      last_uniform_ = range_below_shadows(start);
    const auto shadow = shadows_.find(page);
    entry = {start + kPage - 1, (shadow != shadows_.end() ? shadow->second : kNoBlocks).data(),
             &entry.uniform, 0, last_uniform_.owner};
    if (last_uniform_.end > entry.last_address) return;

    const auto [owners, is_new] = by_byte_.try_emplace(page);
    for (uint64_t at = 0; is_new && at < kPage;) {
      const RangeMap::Range range = regions.find(start + at);
      const uint64_t end = std::clamp(range.end - start, at + 1, kPage);
      std::fill(owners->second.begin() + at, owners->second.begin() + end, range.owner);
      at = end;
    }
    entry.below = owners->second.data();
    entry.below_mask = kPage - 1;
  }

  uint32_t* shadow_at(uint64_t address) {
    if (entry_of(address / kPage).blocks == kNoBlocks.data()) {
      if (shadows_.size() >= sweep_at_) sweep();
      entry_of(address / kPage).blocks = shadows_[address / kPage].data();
      shadowed_pages_.insert(address / kPage);
      note_change(address / kPage * kPage, address / kPage * kPage + kPage);
    }
    // The cast is safe, because every shadow but kNoBlocks is a mutable element of shadows_.
    return const_cast<uint32_t*>(entry_of(address / kPage).blocks) + address % kPage / kGranule;
  }

  // Frees empty shadows, so that memory use stays proportional to the live blocks.
  void sweep() {
    erase_shadows_if(0, UINT64_MAX, is_empty);
    invalidate(0, UINT64_MAX);
    sweep_at_ = std::max(kLeastShadowsToSweep, shadows_.size() * 3 / 2);
  }

  void paint_shadow(uint64_t start, uint64_t end, ObjectId owner) {
    while (start < end) {
      const uint64_t stop = std::min(end, (start / kPage + 1) * kPage);
      std::fill_n(shadow_at(start), (stop - 1) / kGranule - start / kGranule + 1, owner);
      start = stop;
    }
  }

  void paint_distances(uint64_t origin, uint64_t end, ObjectId owner) {
    uint32_t word = kDistanceCode * kMaxObjects + owner;
    for (uint64_t at = origin; at < end;) {
      const uint64_t stop = std::min(end, (at / kPage + 1) * kPage);
      for (uint32_t* next = shadow_at(at); at < stop; at += kGranule, word += kMaxObjects)
        *next++ = word;
    }
  }

  void paint(uint64_t address, uint64_t bytes, ObjectId owner) {
    const uint64_t end = end_of(address, std::max<uint64_t>(bytes, 1));
    const uint64_t low = std::min(end, (address + kPage - 1) / kPage * kPage);
    const uint64_t high = std::max(low, end / kPage * kPage);
    note_change(address, (end + kGranule - 1) / kGranule * kGranule, high > low);
    if (bytes < kSmallBytes) return paint_shadow(address, end, owner);
    interiors_.paint({low, high, owner});
    if (owner != 0 && high - low >= kLeastSweptBytes)
      erase_shadows_if(low / kPage, high / kPage, is_empty);
    invalidate(low, high);
    paint_shadow(address, low, owner);
    paint_shadow(high, end, owner);
  }

  RangeMap interiors_;  // the whole pages of large blocks
  boost::unordered_flat_map<uint64_t, Block> large_;
  std::unordered_map<uint64_t, Shadow> shadows_;  // by page; they never move
  std::set<uint64_t> shadowed_pages_;
  size_t sweep_at_ = kLeastShadowsToSweep;

  ZeroedArray<Entry> table_{kTableEntries};
  std::unordered_map<uint64_t, std::array<ObjectId, kPage>> by_byte_;  // pages of several regions
  RangeMap::Range last_uniform_;
};

ObjectMap::ObjectMap() : layers_(std::make_unique<Layers>()) {}
ObjectMap::ObjectMap(const ObjectMap& other) : layers_(std::make_unique<Layers>(*other.layers_)) {}
ObjectMap::~ObjectMap() = default;

ObjectMap::Finder ObjectMap::finder() { return layers_->finder(); }

ElementRanges& ObjectMap::elements() { return layers_->elements; }

void ObjectMap::add_elements(uint64_t origin, uint64_t end) {
  layers_->note_change(origin, layers_->elements.add(origin, end));
}

RangeMap::Range ObjectMap::Finder::run_at(uint64_t address) const {
  using Words = Vector<int32_t, 16>;
  constexpr uint64_t kBytes = 64;
  const PageEntry& entry = entry_at(address);
  const uint64_t start = address & ~(kBytes - 1);
  const auto load = [](const uint32_t* from) {
    return reinterpret_cast<Words>(load_bytes16(from));
  };
  const auto bits_of = [](const Words& lanes) {
    return lane_bits(reinterpret_cast<Bytes16>(lanes));
  };
  // The granules of one block's elements have codes that rise by one, so they get one key.
  const auto keys_of = [](const Words& words, const Words& granules) {
    constexpr int32_t kObjectMask = kMaxObjects - 1;
    const Words codes =
        reinterpret_cast<Words>(reinterpret_cast<Vector<uint32_t, 16>>(words) / kMaxObjects);
    const Words distances = (codes - int32_t{kDistanceCode}) & (codes > int32_t{kDistanceCode});
    const Words origins = (distances + 16 - granules) & (codes >= int32_t{kOriginCode});
    return (words & kObjectMask) + origins * int32_t{kMaxObjects};
  };
  const uint32_t* const shadow = entry.blocks + start % kPage / kGranule;
  const std::array keys = {keys_of(load(shadow), Words{0, 1, 2, 3}),
                           keys_of(load(shadow + 4), Words{4, 5, 6, 7})};
  const size_t byte = address % kBytes;
  const int32_t own = reinterpret_cast<const int32_t*>(keys.data())[byte / kGranule];
  // Each granule has four bits.
  const uint64_t others = (bits_of(keys[0] != own) | bits_of(keys[1] != own) << 16) | uint64_t{1}
                                                                                          << 32;
  uint64_t low = 2 * std::bit_width(others & ((uint64_t{1} << byte / 2) - 1));
  uint64_t high = 2 * (byte / 2 + std::countr_zero(others >> byte / 2));
  if (own != 0) return {start + low, start + high, static_cast<ObjectId>(own) % kMaxObjects};
  if (entry.below_mask == 0) return {start + low, start + high, entry.uniform};
  const ObjectId* const below = entry.below + start % kPage;
  size_t first = byte;
  size_t end = byte + 1;
  while (first > low && below[first - 1] == below[byte]) --first;
  while (end < high && below[end] == below[byte]) ++end;
  return {start + first, start + end, below[byte]};
}

void ObjectMap::Finder::load(Layers& layers, PageEntry& entry, uint64_t page) {
  layers.load(entry, page);
}

RangeMap::Range ObjectMap::steady_range_at(uint64_t address) const {
  return layers_->steady_range_at(address);
}

std::span<const OwnerFinder::Change> ObjectMap::take_changes() {
  return {layers_->changes.data(), std::exchange(layers_->change_count, 0)};
}

RangeMap::Range ObjectMap::region_at(uint64_t address) const {
  return layers_->regions.find(address);
}

void ObjectMap::set_region(const RangeMap::Range& range, const RangeMap::Displaced& displaced) {
  layers_->regions.paint(range, displaced);
  layers_->invalidate(range.start, range.end);
  layers_->note_change(range.start, range.end);
}

void ObjectMap::drop_blocks(uint64_t start, uint64_t end) { layers_->drop_blocks(start, end); }

void ObjectMap::forget_blocks(const std::function<void(const Block&)>& on_free) {
  for (const uint64_t start : layers_->block_starts()) {
    if (const Block block = free(start); block.owner != 0) on_free(block);
  }
}

void ObjectMap::allocate(uint64_t address, const Block& block) {
  if (block.owner != 0 && address < UINT64_MAX - 2 * kPage) layers_->allocate(address, block);
}

ObjectMap::Block ObjectMap::free(uint64_t address) { return layers_->free(address); }

}  // namespace footfall
