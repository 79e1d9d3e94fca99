#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "memory/objects/object_map.h"
#include "memory/objects/objects.h"
#include "model/allocation_sites.h"

namespace footfall {

// The name of a thread, and of its stack, by how many its process had started before it.
std::string numbered_thread_name(uint64_t start_number);

// A block, a mapping or a variable that holds elements whose fields are followed.
struct TypedBlock {
  ObjectId object = 0;  // It is 0 if there is none.
  uint64_t start = 0;
  uint64_t bytes = 0;
  uint64_t origin = 0;  // the address of the first element
};

// Updates one process image's ObjectMap from its events. A forked child starts from a copy.
class ObjectTracker {
 public:
  ObjectTracker(const Catalog& catalog, Objects& objects) : catalog_(catalog), objects_(objects) {}

  // Returns the typed block that the event has made.
  TypedBlock follow(const OwnerEvent& event);

  // Memory with no site is divided into the allocator's own, and by the types through which
  // instructions reach it. Returns the part that this site uses, or else the object itself.
  ObjectId part_used_by(const Site& site, ObjectId object);

  ObjectMap& map() { return map_; }
  const Objects& objects() const { return objects_; }
  // Returns the load address of the module `path` if it contains `address`, and otherwise 0.
  uint64_t module_start(const std::string& path, uint64_t address) const;

 private:
  struct LoadedModule {
    std::string path;
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  struct HeapSite {
    ObjectId object = 0;
    const DataLabel* label = nullptr;  // It is null unless the blocks have elements.
    bool has_fields = false;
    bool serves_interpreter = false;  // It allocates for every line of a script.
  };

  // A thread's call of the allocator.
  struct Call {
    HeapSite site;
    uint64_t old_address = 0;  // what realloc() was given
    ObjectMap::Block old_block;
  };

  ObjectName name_at(const OwnerEvent& site) const;
  HeapSite labelled(ObjectId object, LabelId label);
  const HeapSite& heap_site(const OwnerEvent& site);
  ObjectId object_of_its_own(ObjectId site, uint64_t bytes);
  HeapSite owner_of_mapping(const OwnerEvent& event);
  TypedBlock add_mapping(const OwnerEvent& event);
  void add_found_mapping(const OwnerEvent& event);
  void forget_blocks();
  TypedBlock add_variable_type(const OwnerEvent& event);
  TypedBlock add_elements(const HeapSite& site, uint64_t start, uint64_t bytes);
  void start_thread(const OwnerEvent& event);
  TypedBlock finish_allocation(const Call& call, uint64_t address, uint64_t bytes);
  ObjectMap::Block free(uint64_t address);
  void set_region(uint64_t start, uint64_t bytes, ObjectId owner);
  void count_allocation(ObjectId owner, uint64_t bytes);
  void hold(ObjectId owner, uint64_t bytes);

  const Catalog& catalog_;
  Objects& objects_;
  ObjectMap map_;
  std::vector<uint64_t> held_bytes_;    // by object
  std::vector<uint8_t> has_allocated_;  // likewise
  boost::unordered_flat_map<ThreadId, Call> calls_;
  boost::unordered_flat_map<std::tuple<uint64_t, SourceLineId, LabelId>, HeapSite> sites_;
  std::map<std::pair<ObjectId, uint64_t>, std::vector<ObjectId>> own_objects_;  // by site and size
  size_t own_object_count_ = 0;
  std::map<uint64_t, LabelId> accessed_types_;  // by the address of an instruction
  LoadedModule module_;                         // the latest
  std::map<uint64_t, LoadedModule> modules_;    // by start
  bool has_allocator_ = false;
};

}  // namespace footfall
