#include "memory/objects/object_tracker.h"

#include <algorithm>
#include <utility>

#include "model/function_name.h"

namespace footfall {

namespace {

constexpr std::string_view kUnstartedStack = "[threads that have not started]";
// Every object has its own counts for each instruction, so the stacks after these are one object.
constexpr uint64_t kMostNamedStacks = 256;

}  // namespace

void ObjectTracker::follow(const Event& event, ThreadId thread, std::span<const Frame> frames) {
  const uint64_t address = event.values[0];
  const uint64_t bytes = event.values[1];
  switch (event.kind) {
    case EventKind::kAllocatorCall:
      // realloc()'s old block is freed at once: another thread may get it before the call returns.
      calls_[thread] = {heap_site(callers_.caller_of(event, frames)), address,
                        address != 0 ? free(address) : ObjectMap::Block{}};
      return;
    case EventKind::kAllocate:
      return finish_allocation(std::exchange(calls_[thread], {}), address, bytes);
    case EventKind::kFree:
      free(address);
      return;
    case EventKind::kThreadStart:
      return start_thread(event);
    case EventKind::kThreadExit:
      calls_.erase(thread);
      return;
    case EventKind::kMap:
    case EventKind::kUnmap:
      map_.drop_blocks(address, address + bytes);
      return set_region(address, bytes,
                        event.kind == EventKind::kMap ? owner_of_mapping(event, frames) : 0);
    case EventKind::kModule:
      module_ = {std::string(event.text), address, bytes};
      modules_.erase(modules_.lower_bound(address),
                     modules_.lower_bound(std::max(address, address + bytes)));
      modules_[address] = module_;
      has_allocator_ |= event.values[2] != 0;
      return sites_.clear();
    case EventKind::kVariable:
      return set_region(address, bytes,
                        objects_.intern({.kind = ObjectKind::kGlobal,
                                         .name = std::string(event.text),
                                         .module = module_.path,
                                         .offset = address - module_.start}));
    default:
      return;
  }
}

uint64_t ObjectTracker::module_start(const std::string& path, uint64_t address) const {
  const auto after = modules_.upper_bound(address);
  if (after == modules_.begin()) return 0;
  const LoadedModule& nearest = std::prev(after)->second;
  return nearest.path == path && address - nearest.start < nearest.bytes ? nearest.start : 0;
}

ObjectName ObjectTracker::name_at(ObjectKind kind, const Frame& caller) const {
  const Function& function = catalog_.function(caller.caller);
  const SourceLine& line = catalog_.source_line(caller.line);
  return {kind,
          std::string(without_clone_suffix(function.name)),
          function.module,
          line.file,
          line.line,
          line.file.empty()
              ? caller.return_address - module_start(function.module, caller.return_address)
              : 0};
}

ObjectId ObjectTracker::heap_site(const Frame& caller) {
  const auto [found, is_new] = sites_.try_emplace(caller.return_address);
  if (is_new) {
    found->second =
        objects_.intern(caller.return_address != 0 ? name_at(ObjectKind::kHeap, caller)
                                                   : ObjectName{ObjectKind::kHeap, "[runtime]"});
  }
  return found->second;
}

ObjectId ObjectTracker::owner_of_mapping(const Event& event, std::span<const Frame> frames) {
  if (!names_caller(event)) {
    const bool is_stack = (event.values[3] & kMapForStack) != 0;
    return objects_.intern({is_stack ? ObjectKind::kStack : ObjectKind::kHeap,
                            std::string(is_stack ? kUnstartedStack : kAllocatorObjectName)});
  }
  const Frame caller = callers_.caller_of(event, frames);
  if (!event.text.empty()) {
    const SourceLine& line = catalog_.source_line(caller.line);
    return objects_.intern(
        {ObjectKind::kMapping, std::string(event.text), "", line.file, line.line});
  }
  if (caller.return_address == 0) return objects_.intern({ObjectKind::kMapping, "[anonymous]"});
  return has_allocator_ ? heap_site(caller)
                        : objects_.intern({ObjectKind::kHeap, std::string(kUnwatchedHeap)});
}

// The engine knows the main thread's stack. For other threads it guesses all contiguous memory
// below the stack pointer, so the bounds are corrected from the region that holds the stack.
void ObjectTracker::start_thread(const Event& event) {
  const uint64_t number = event.values[0];
  uint64_t low = event.values[2];
  uint64_t high = event.values[3];
  if (const RangeMap::Range region = map_.region_at(high - 1); number != 0) {
    const ObjectName& given = objects_.name(region.owner);
    if (given.name == kAllocatorObjectName || given.kind == ObjectKind::kGlobal) return;
    low = std::max(low, region.start);
    if (given.kind == ObjectKind::kStack) high = region.end;  // with its thread-local variables
  }
  const std::string name = number == 0                 ? "main thread"
                           : number < kMostNamedStacks ? "thread " + std::to_string(number + 1)
                                                       : "later threads";
  if (low < high) set_region(low, high - low, objects_.intern({ObjectKind::kStack, name}));
}

void ObjectTracker::finish_allocation(const Call& call, uint64_t address, uint64_t bytes) {
  if (address != 0) {
    map_.allocate(address, {bytes, call.site});
    count_allocation(call.site, bytes);
  } else if (bytes != 0) {  // a realloc() that fails leaves the old block
    map_.allocate(call.old_address, call.old_block);
    hold(call.old_block.owner, call.old_block.bytes);
  }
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
