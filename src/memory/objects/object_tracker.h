#pragma once

#include <unordered_map>

#include "memory/objects/object_map.h"
#include "memory/objects/objects.h"
#include "model/runtime_code.h"

namespace footfall {

// Updates one process image's ObjectMap from its events. A forked child starts from a copy.
class ObjectTracker {
 public:
  ObjectTracker(const Catalog& catalog, Objects& objects)
      : catalog_(catalog), objects_(objects), callers_(catalog) {}

  // `frames` is the running thread's call stack.
  void follow(const Event& event, ThreadId thread, std::span<const Frame> frames);

  ObjectMap& map() { return map_; }
  // Returns the load address of the module `path` if it contains `address`, and otherwise 0.
  uint64_t module_start(const std::string& path, uint64_t address) const;

 private:
  struct LoadedModule {
    std::string path;
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  // A thread's call of the allocator.
  struct Call {
    ObjectId site = 0;
    uint64_t old_address = 0;  // what realloc() was given
    ObjectMap::Block old_block;
  };

  ObjectName name_at(ObjectKind kind, const Frame& caller) const;
  ObjectId heap_site(const Frame& caller);
  ObjectId owner_of_mapping(const Event& event, std::span<const Frame> frames);
  void start_thread(const Event& event);
  void finish_allocation(const Call& call, uint64_t address, uint64_t bytes);
  ObjectMap::Block free(uint64_t address);
  void set_region(uint64_t start, uint64_t bytes, ObjectId owner);
  void count_allocation(ObjectId owner, uint64_t bytes);
  void hold(ObjectId owner, uint64_t bytes);

  const Catalog& catalog_;
  Objects& objects_;
  CallerFinder callers_;
  ObjectMap map_;
  std::vector<uint64_t> held_bytes_;    // by object
  std::vector<uint8_t> has_allocated_;  // likewise
  std::unordered_map<ThreadId, Call> calls_;
  std::unordered_map<uint64_t, ObjectId> sites_;  // by return address
  LoadedModule module_;                           // the latest
  std::map<uint64_t, LoadedModule> modules_;      // by start
  bool has_allocator_ = false;
};

}  // namespace footfall
