#include "memory/objects/layout_replay.h"

#include <algorithm>
#include <string>
#include <utility>

namespace footfall {

namespace {

constexpr unsigned kArenaBits = 60;
constexpr uint64_t kMappedBlockBytes = 64 << 10;
constexpr uint64_t kCacheLineBytes = 64;
constexpr uint64_t kMallocAlignment = 16;
constexpr uint64_t kMostHeaderBytes = 256;
constexpr uint64_t kMostMirroredBytes = uint64_t{1} << 40;

// What glibc's malloc takes for a block.
uint64_t chunk_bytes(uint64_t bytes) {
  return std::max(2 * kMallocAlignment, (bytes + 8 + kMallocAlignment - 1) & -kMallocAlignment);
}

// How many elements libstdc++ puts in one block of a std::deque.
uint64_t deque_elements(uint64_t element_bytes) {
  return std::max<uint64_t>(512 / element_bytes, 1);
}

// A deque also allocates a table of pointers to its blocks, under the same variable.
bool has_table_of_blocks(const ObjectName& name, const Objects& objects) {
  const std::string pointer = name.type + " *";
  for (ObjectId id = 0; id < objects.count(); ++id) {
    if (objects.name(id).type == pointer && objects.name(id).variable == name.variable) return true;
  }
  return false;
}

}  // namespace

uint64_t LayoutReplay::Ratio::scaled(uint64_t address, size_t array) const {
  const uint64_t product =
      address / old_bytes * new_bytes + address % old_bytes * new_bytes / old_bytes;
  return (array + 1) << kArenaBits | product % (uint64_t{1} << kArenaBits);
}

LayoutReplay::Role& LayoutReplay::role_of(ObjectId object, const Objects& objects) {
  if (object >= roles_.size()) roles_.resize(object + size_t{1});
  Role& role = roles_[object];
  if (role == Role::kUnknown)
    role = objects.name(object).name == kAllocatorObjectName ? Role::kAllocator : Role::kUnchanged;
  return role;
}

uint64_t LayoutReplay::new_origin(const TypedBlock& block, uint64_t elements, size_t array,
                                  bool is_heap) {
  const uint64_t old_size = change_.type.size;
  const uint64_t new_size = change_.sizes[array];
  if (array == 0 && new_size == old_size) return block.origin;
  if (!is_heap || block.bytes >= kMappedBlockBytes) {
    const uint64_t kept = block.bytes >= kMappedBlockBytes ? ObjectMap::kPage : kCacheLineBytes;
    return (Ratio{new_size, old_size}.scaled(block.origin, array) & -kept) + block.origin % kept;
  }
  const uint64_t chunk = chunk_bytes(block.bytes);
  const uint64_t new_elements = deque_elements(new_size);
  const bool is_deque = changed_.at(block.object).has_table_of_blocks &&
                        block.bytes == deque_elements(old_size) * old_size;
  const Ratio in_deque{elements * chunk_bytes(new_elements * new_size), new_elements * chunk};
  if (array == 1) {
    if (is_deque) return in_deque.scaled(block.start, array) & -kMallocAlignment;
    const uint64_t bytes = elements == 1 ? new_size : chunk_bytes(elements * new_size);
    const uint64_t alignment = std::min(bytes & -bytes, kMallocAlignment);
    return Ratio{bytes, chunk}.scaled(block.start, array) & -alignment;
  }
  const Ratio ratio =
      is_deque ? in_deque
               : Ratio{chunk_bytes(block.bytes + elements * (new_size - old_size)), chunk};
  if (ratio.new_bytes == ratio.old_bytes) return block.origin;
  const uint64_t alignment = std::max<uint64_t>(kMallocAlignment, change_.type.alignment);
  const uint64_t start = ratio.scaled(block.start, array) & -alignment;
  const uint64_t nudge = is_deque ? 0 : nudge_of(block.start, start, ratio) & -alignment;
  // The allocator writes the next block's header before that block is known.
  for (const uint64_t page : {0, 1}) pages_[block.start / ObjectMap::kPage + page] = {ratio, nudge};
  return start + nudge + block.origin - block.start;
}

// If the new chunks are whole cache lines, all of them have the offset of the first, and that
// decides which fields share a line.
uint64_t LayoutReplay::nudge_of(uint64_t old_start, uint64_t new_start, const Ratio& chunks) {
  constexpr uint64_t kThreadHeapBytes = 64 << 20;
  const uint64_t heap = old_start / kThreadHeapBytes;
  // The main heap runs on from one such stretch into the next.
  const auto below = growth_.find(heap - 1);
  const uint64_t inherited = below != growth_.end() ? below->second : 0;
  uint64_t& growth = growth_.try_emplace(heap, inherited).first->second;
  const uint64_t nudge = (old_start + growth - new_start) % kCacheLineBytes;
  growth += chunks.new_bytes - chunks.old_bytes;
  return nudge;
}

std::optional<uint64_t> LayoutReplay::moved_header(uint64_t address, ObjectId object) const {
  const uint64_t header = changed_.at(object).header_bytes;
  for (uint64_t into = address % kMallocAlignment; into < std::min(header, kMostHeaderBytes);
       into += kMallocAlignment) {
    if (const auto found = placements_.find(address - into + header); found != placements_.end())
      return found->second.origins[0] - header + into;
  }
  return std::nullopt;
}

void LayoutReplay::add(const TypedBlock& block, const Objects& objects) {
  const ObjectType& type = objects.type(block.object);
  Role& role = role_of(block.object, objects);
  if (role != Role::kChanged && type.type != change_.type) return;
  if (std::exchange(role, Role::kChanged) != Role::kChanged) {
    changed_[block.object] = {block.origin - block.start,
                              has_table_of_blocks(objects.name(block.object), objects)};
  }
  const uint64_t elements =
      type.is_array ? (block.start + block.bytes - block.origin) / change_.type.size : 1;
  const auto [found, is_new] = placements_.try_emplace(block.origin);
  Placement& placement = found->second;
  if (!is_new && placement.elements == elements) return;  // Reused memory is reused.
  placement = {{}, elements};
  for (size_t array = 0; array < change_.sizes.size(); ++array) {
    placement.origins[array] =
        new_origin(block, elements, array, objects.name(block.object).kind == ObjectKind::kHeap);
  }
}

std::vector<Event> LayoutReplay::mirrors_of(const Event& event) const {
  std::vector<Event> mirrors;
  const bool is_change = event.kind == EventKind::kUnmap || event.kind == EventKind::kAdvise ||
                         (event.kind == EventKind::kMap && event.text.empty());
  const auto& [address, bytes, offset, flags] = event.values;
  for (size_t array = 0; is_change && bytes <= kMostMirroredBytes && array < change_.sizes.size();
       ++array) {
    if (array == 0 && change_.sizes[0] == change_.type.size) continue;
    const Ratio ratio{change_.sizes[array], change_.type.size};
    const uint64_t start = ratio.scaled(address, array) & -ObjectMap::kPage;
    const uint64_t end = ratio.scaled(address + bytes, array);
    if (start < end)
      mirrors.push_back(
          {event.kind, {start, end - start, offset, flags & ~(kMapExtended | kMapMoved)}});
  }
  return mirrors;
}

void LayoutReplay::cut(Piece access, uint64_t origin, const Placement& placement) {
  constexpr uint64_t kMostBridgedPadding = 7;
  const DataType& type = change_.type;
  const uint64_t start = access.address - origin;
  const uint64_t end = start + access.bytes;
  const uint64_t first = start / type.size;
  for (uint64_t element = first; element * type.size < end && element < placement.elements;
       ++element) {
    const uint64_t base = element * type.size;
    auto field =
        std::ranges::upper_bound(type.fields, start - std::min(start, base), {}, &Field::end);
    for (; field != type.fields.end() && base + field->offset < end; ++field) {
      const uint64_t from = std::max(start, base + field->offset);
      const auto bytes = static_cast<uint32_t>(std::min(end, base + field->end()) - from);
      const auto [array, offset] = change_.moves[field - type.fields.begin()];
      const uint64_t address = placement.origins[array] + element * change_.sizes[array] + offset +
                               from - (base + field->offset);
      Piece* const last = pieces_.empty() ? nullptr : &pieces_.back();
      if (last != nullptr && address - (last->address + last->bytes) <= kMostBridgedPadding &&
          address + bytes - last->address <= access.bytes) {
        last->bytes = address + bytes - last->address;
      } else {
        pieces_.push_back({address, bytes});
      }
    }
  }
  // It has touched only padding, or what follows the elements.
  if (pieces_.empty()) {
    const uint64_t before = std::min(first, placement.elements);
    const uint64_t beyond = first < placement.elements ? 0 : start - before * type.size;
    pieces_.push_back({placement.origins[0] + before * change_.sizes[0] + beyond,
                       beyond == 0 ? 1 : access.bytes});
  }
}

const std::vector<LayoutReplay::Piece>& LayoutReplay::pieces_of(Piece access,
                                                                ObjectTracker& objects) {
  pieces_.clear();
  const ObjectMap::Finder owners = objects.map().finder();
  const ObjectId object = owners.find(access.address);
  const Role role = role_of(object, objects.objects());
  if (role == Role::kChanged) {
    uint64_t origin = owners.origin_in_small_block(access.address);
    if (origin == 0) origin = objects.map().elements().find(access.address, object).origin;
    if (const auto found = placements_.find(origin); found != placements_.end()) {
      cut(access, origin, found->second);
      return pieces_;
    }
    if (const std::optional<uint64_t> address = moved_header(access.address, object)) {
      pieces_.push_back({*address, access.bytes});
      return pieces_;
    }
  }
  // The allocator's headers of small blocks move with them.
  const auto page =
      role != Role::kUnchanged ? pages_.find(access.address / ObjectMap::kPage) : pages_.end();
  if (page != pages_.end()) {
    const uint64_t granule = access.address & -kMallocAlignment;
    access.address +=
        (page->second.ratio.scaled(granule, 0) & -kMallocAlignment) + page->second.nudge - granule;
  }
  pieces_.push_back(access);
  return pieces_;
}

void LayoutReplay::add_access(uint64_t address, SiteId id, ObjectTracker& objects) {
  const Site& site = catalog_.site(id);
  if (role_of(site.object, objects.objects()) == Role::kUnchanged) {
    addresses_.push_back(address);
    sites_.push_back(id);
    return;
  }
  for (const Piece& piece : pieces_of({address, site.size}, objects)) {
    addresses_.push_back(piece.address);
    sites_.push_back(id);
    if (piece.bytes == site.size) continue;
    const auto [found, is_new] = resized_.try_emplace(uint64_t{id} << 32 | piece.bytes);
    if (is_new) {
      Site resized = site;
      resized.size = piece.bytes;
      found->second = catalog_.intern(resized, is_write(id));
    }
    sites_.back() = found->second;
  }
}

void LayoutReplay::move(const AccessBatch& batch, SiteRefiner& refiner,
                        const std::function<void(const AccessBatch&)>& take) {
  constexpr size_t kFullBatch = 8192;
  AccessBatch out = batch;
  out.sizes = {};
  size_t i = 0;
  size_t path = 0;
  do {
    addresses_.clear();
    sites_.clear();
    paths_.assign({batch.paths[path]});
    path_starts_.assign({0});
    for (; i < batch.size() && addresses_.size() < kFullBatch; ++i) {
      for (; batch.path_starts[path + 1] == i; ++path) {
        paths_.push_back(batch.paths[path + 1]);
        path_starts_.push_back(addresses_.size());
      }
      add_access(batch.addresses[i], refiner.site_at(batch.sites[i], batch.addresses[i]),
                 refiner.tracker());
    }
    path_starts_.resize(paths_.size() + AccessBatch::kSparePathStarts, AccessBatch::kNoPathStart);
    out.addresses = addresses_;
    out.sites = sites_;
    out.paths = paths_;
    out.path_starts = path_starts_;
    take(out);
    out.instructions = 0;
  } while (i < batch.size());
}

}  // namespace footfall
