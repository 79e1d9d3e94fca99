#include "memory/objects/object_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/function_name.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

constexpr std::string_view kUnstartedStack = "[threads that have not started]";
// Every object has its own counts for each instruction, so the stacks after these are one object.
constexpr uint64_t kMostNamedStacks = 256;
// The same holds for the blocks that an interpreter's arrays are in.
constexpr size_t kMostOwnObjects = 256;
constexpr uint64_t kLeastOwnObjectBytes = 64 << 10;

}  // namespace

TypedBlock ObjectTracker::follow(const OwnerEvent& event) {
  const ThreadId thread = event.thread;
  const uint64_t address = event.values[0];
  const uint64_t bytes = event.values[1];
  switch (event.kind) {
    case EventKind::kAllocatorCall:
      // realloc()'s old block is freed at once: another thread may get it before the call returns.
      calls_[thread] = {heap_site(event), address,
                        address != 0 ? free(address) : ObjectMap::Block{}};
      break;
    case EventKind::kAllocate:
      return finish_allocation(std::exchange(calls_[thread], {}), address, bytes);
    case EventKind::kFree:
      free(address);
      break;
    case EventKind::kThreadStart:
      start_thread(event);
      break;
    case EventKind::kThreadExit:
      calls_.erase(thread);
      break;
    case EventKind::kGap:
      if (address == 0) forget_blocks();
      break;
    case EventKind::kMap:
      if ((event.values[3] & kMapFound) != 0) {
        add_found_mapping(event);
        break;
      }
      [[fallthrough]];
    case EventKind::kUnmap:
      map_.drop_blocks(address, address + bytes);
      accessed_types_.erase(accessed_types_.lower_bound(address),
                            accessed_types_.lower_bound(std::max(address, address + bytes)));
      if (event.kind == EventKind::kMap) return add_mapping(event);
      set_region(address, bytes, 0);
      break;
    case EventKind::kModule:
      module_ = {std::string(event.text), address, bytes};
      modules_.erase(modules_.lower_bound(address),
                     modules_.lower_bound(std::max(address, address + bytes)));
      modules_[address] = module_;
      has_allocator_ |= event.values[2] != 0;
      sites_.clear();
      break;
    case EventKind::kVariable:
      set_region(address, bytes,
                 objects_.intern({.kind = ObjectKind::kGlobal,
                                  .name = std::string(event.text),
                                  .module = module_.path,
                                  .offset = address - module_.start}));
      break;
    case EventKind::kVariableType:
      if (event.values[1] == 0) return add_variable_type(event);
      accessed_types_[address] = event.label;
      break;
    default:
      break;
  }
  return {};
}

ObjectId ObjectTracker::part_used_by(const Site& site, ObjectId object) {
  if (!objects_.name(object).has_no_site()) return object;
  // A mapping with no name may hold the allocator's thread-local variables.
  if (objects_.name(object).name != kUnnamedMapping &&
      is_of_allocator(catalog_.function(site.place.function)))
    return objects_.intern({ObjectKind::kHeap, std::string(kAllocatorObjectName)});
  const auto found = accessed_types_.find(site.instruction_address);
  if (found == accessed_types_.end()) return object;
  const DataLabel& label = catalog_.label(found->second);
  ObjectName name = objects_.name(object);
  if (name.name == kUnnamedMapping) name = {ObjectKind::kHeap, std::string(kFoundHeap)};
  name.type = label.type.name;
  const ObjectId part = objects_.intern(name);
  objects_.add_label(part, {.type = {label.type.name}});
  return part != 0 ? part : object;
}

uint64_t ObjectTracker::module_start(const std::string& path, uint64_t address) const {
  const auto after = modules_.upper_bound(address);
  if (after == modules_.begin()) return 0;
  const LoadedModule& nearest = std::prev(after)->second;
  return nearest.path == path && address - nearest.start < nearest.bytes ? nearest.start : 0;
}

ObjectName ObjectTracker::name_at(const OwnerEvent& site) const {
  const OwnerEvent::Caller& caller = site.caller;
  if (caller.return_address == 0) return {ObjectKind::kHeap, "[runtime]"};
  const Function& function = catalog_.function(caller.place.function);
  // A user's function has a library's line only where its inlined calls are unknown.
  const SourceLine& known = catalog_.source_line(caller.place.line);
  const SourceLine line = is_system_header(known.file) ? SourceLine{} : known;
  const DataLabel& label = catalog_.label(site.label);
  return {ObjectKind::kHeap,
          std::string(without_clone_suffix(function.name)),
          function.module,
          line.file,
          line.line,
          line.file.empty()
              ? caller.return_address - module_start(function.module, caller.return_address)
              : 0,
          label.variable,
          label.type.name};
}

ObjectTracker::HeapSite ObjectTracker::labelled(ObjectId object, LabelId id) {
  const DataLabel& label = catalog_.label(id);
  objects_.add_label(object, label);
  if (object == 0 || label.extent == Extent::kNone) return {object};
  return {object, &label, !label.type.fields.empty()};
}

const ObjectTracker::HeapSite& ObjectTracker::heap_site(const OwnerEvent& site) {
  const auto [found, is_new] =
      sites_.try_emplace({site.caller.return_address, site.caller.place.line, site.label});
  if (is_new) {
    const ObjectName name = name_at(site);
    found->second = labelled(objects_.intern(name), site.label);
    found->second.serves_interpreter =
        base_name(name.module).find(".cpython-") != std::string::npos;
  }
  return found->second;
}

// A block takes the object of an earlier one of its size, if that has been freed.
ObjectId ObjectTracker::object_of_its_own(ObjectId site, uint64_t bytes) {
  if (own_object_count_ == kMostOwnObjects && !own_objects_.contains({site, bytes})) return site;
  std::vector<ObjectId>& objects = own_objects_[{site, bytes}];
  const auto unused =
      std::ranges::find_if(objects, [this](ObjectId id) { return held_bytes_[id] == 0; });
  if (unused != objects.end()) return *unused;
  if (own_object_count_ == kMostOwnObjects) return site;
  ++own_object_count_;
  ObjectName name = objects_.name(site);
  name.block = objects.size() + 1;
  name.block_bytes = bytes;
  return objects.emplace_back(objects_.intern(name));
}

ObjectTracker::HeapSite ObjectTracker::owner_of_mapping(const OwnerEvent& event) {
  if (!names_caller({event.kind, event.values, event.text})) {
    const bool is_stack = (event.values[3] & kMapForStack) != 0;
    return {objects_.intern({is_stack ? ObjectKind::kStack : ObjectKind::kHeap,
                             std::string(is_stack ? kUnstartedStack : kAllocatorObjectName)})};
  }
  if (!event.text.empty()) {
    const ObjectName name = name_at(event);
    return labelled(objects_.intern({ObjectKind::kMapping, std::string(event.text), "", name.file,
                                     name.line, 0, name.variable, name.type}),
                    event.label);
  }
  if (event.caller.return_address == 0)
    return {objects_.intern({ObjectKind::kMapping, std::string(kUnnamedMapping)})};
  if (!has_allocator_) return {objects_.intern({ObjectKind::kHeap, std::string(kUnwatchedHeap)})};
  return heap_site(event);
}

TypedBlock ObjectTracker::add_elements(const HeapSite& site, uint64_t start, uint64_t bytes) {
  const uint64_t origin = site.has_fields ? site.label->start.applied_to(start) : 0;
  if (origin - start >= bytes || start + bytes < start) return {};
  map_.add_elements(origin, start + bytes);
  return {site.object, start, bytes, origin};
}

// A mapping has whole pages, so its size need not fit its type.
TypedBlock ObjectTracker::add_mapping(const OwnerEvent& event) {
  const auto& [address, bytes, offset, flags] = event.values;
  const HeapSite site = owner_of_mapping(event);
  set_region(address, bytes, site.object);
  if ((flags & kMapExtended) != 0 && site.label != nullptr) objects_.doubt_type(site.object);
  return add_elements(site, address, bytes);
}

// The blocks within it are newer, and so is a site that anonymous memory has been given.
void ObjectTracker::add_found_mapping(const OwnerEvent& event) {
  constexpr uint64_t kLeastNamedBytes = 1 << 20;
  const auto& [start, bytes, offset, flags] = event.values;
  ObjectName name{ObjectKind::kMapping, std::string(event.text)};
  if ((flags & kMapByAllocator) != 0) name = {ObjectKind::kHeap, std::string(kFoundHeap)};
  if (!event.text.empty()) return set_region(start, bytes, objects_.intern(name));
  if (name.name.empty())
    name.name = bytes < kLeastNamedBytes ? std::string(kUnnamedMapping)
                                         : fmt::format("{}{:#x}]", kFoundMappingPrefix, start);
  for (uint64_t at = start, end = start + std::min(bytes, ~start); at < end;) {
    const RangeMap::Range region = map_.region_at(at);
    const uint64_t stop = std::min(std::max(region.end, at + 1), end);
    if (region.owner == 0) set_region(at, stop - at, objects_.intern(name));
    at = stop;
  }
}

void ObjectTracker::forget_blocks() {
  map_.forget_blocks(
      [this](const ObjectMap::Block& block) { held_bytes_[block.owner] -= block.bytes; });
}

TypedBlock ObjectTracker::add_variable_type(const OwnerEvent& event) {
  const RangeMap::Range region = map_.region_at(event.values[0]);
  const ObjectName& name = objects_.name(region.owner);
  const uint64_t bytes = region.end - region.start;
  if (region.start != event.values[0] || name.kind != ObjectKind::kGlobal ||
      name.name.starts_with('[') || !catalog_.label(event.label).fits(bytes))
    return {};
  return add_elements(labelled(region.owner, event.label), region.start, bytes);
}

std::string numbered_thread_name(uint64_t start_number) {
  return start_number == 0 ? "main thread" : "thread " + std::to_string(start_number + 1);
}

// The engine knows the main thread's stack. For other threads it guesses all contiguous memory
// below the stack pointer, so the bounds are corrected from the region that holds the stack.
void ObjectTracker::start_thread(const OwnerEvent& event) {
  const uint64_t number = event.values[0];
  uint64_t low = event.values[2];
  uint64_t high = event.values[3];
  if (const RangeMap::Range region = map_.region_at(high - 1); number != 0) {
    const ObjectName& given = objects_.name(region.owner);
    if (given.name == kAllocatorObjectName || given.kind == ObjectKind::kGlobal) return;
    low = std::max(low, region.start);
    if (given.kind == ObjectKind::kStack) high = region.end;  // with its thread-local variables
  }
  const std::string name =
      number < kMostNamedStacks ? numbered_thread_name(number) : "later threads";
  if (low < high) set_region(low, high - low, objects_.intern({ObjectKind::kStack, name}));
}

TypedBlock ObjectTracker::finish_allocation(const Call& call, uint64_t address, uint64_t bytes) {
  if (address == 0) {
    if (bytes == 0) return {};
    // A realloc() that fails leaves the old block.
    map_.allocate(call.old_address, call.old_block);
    hold(call.old_block.owner, call.old_block.bytes);
    return {};
  }
  const HeapSite& site = call.site;
  ObjectMap::Block block{bytes, site.object};
  if (site.serves_interpreter && bytes >= kLeastOwnObjectBytes) {
    block.owner = object_of_its_own(site.object, bytes);
  } else if (site.label != nullptr && !site.label->fits(bytes)) {
    objects_.doubt_type(site.object);
  } else if (site.label != nullptr && site.has_fields) {
    block.origin = site.label->start.applied_to(address);
  }
  map_.allocate(address, block);
  count_allocation(block.owner, bytes);
  if (call.old_address != 0) objects_.size(block.owner).is_resized = true;
  return {block.origin != 0 ? block.owner : 0, address, bytes, block.origin};
}

ObjectMap::Block ObjectTracker::free(uint64_t address) {
  const ObjectMap::Block block = map_.free(address);
  if (block.owner != 0) held_bytes_[block.owner] -= block.bytes;
  return block;
}

void ObjectTracker::set_region(uint64_t start, uint64_t bytes, ObjectId owner) {
  if (start + bytes <= start) return;
  map_.set_region({start, start + bytes, owner}, [this](const RangeMap::Range& old) {
    held_bytes_[old.owner] -= old.end - old.start;
  });
  count_allocation(owner, bytes);
}

void ObjectTracker::count_allocation(ObjectId owner, uint64_t bytes) {
  if (owner >= has_allocated_.size()) has_allocated_.resize(objects_.count());
  ObjectSize& size = objects_.size(owner);
  size.is_one_block &= std::exchange(has_allocated_[owner], 1) == 0;
  ++size.allocations;
  size.allocated_bytes += bytes;
  hold(owner, bytes);
}

void ObjectTracker::hold(ObjectId owner, uint64_t bytes) {
  if (owner >= held_bytes_.size()) held_bytes_.resize(objects_.count());
  uint64_t& peak = objects_.size(owner).peak_bytes;
  peak = std::max(peak, held_bytes_[owner] += bytes);
}

}  // namespace footfall
