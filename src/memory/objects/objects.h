// The data objects of a whole run. Objects with equal names in different processes are merged.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/accesses.h"

namespace footfall {

enum class ObjectKind : uint8_t { kUnknown, kHeap, kGlobal, kStack, kMapping };

constexpr std::string_view name_of(ObjectKind kind) {
  constexpr std::array kNames = {"unknown", "heap", "global", "stack", "mapping"};
  return kNames[static_cast<size_t>(kind)];
}

// The heap of a program whose allocator has no symbols, and what an allocator keeps for itself.
constexpr std::string_view kUnwatchedHeap = "[heap]";
constexpr std::string_view kAllocatorObjectName = "[allocator]";
// What the heap held or gained while the program ran natively, other than the blocks that are
// known. A large anonymous mapping of such a time is named by its address.
constexpr std::string_view kFoundHeap = "[blocks with no site]";
constexpr std::string_view kFoundMappingPrefix = "[anonymous at ";
constexpr std::string_view kUnnamedMapping = "[anonymous]";

struct ObjectName {
  ObjectKind kind = ObjectKind::kUnknown;
  // The allocating function, the variable, the thread or the path; otherwise a label in brackets.
  std::string name{};
  std::string module{};
  std::string file{};  // of the call that asked for the memory
  uint32_t line = 0;
  uint64_t offset = 0;  // in the module: of a variable, or of a call without a source line
  std::string variable{};
  std::string type{};
  // Where each large block is an object, this one is the `block`th of its size that is alive.
  uint32_t block = 0;
  uint64_t block_bytes = 0;

  bool has_no_site() const {
    return name == kFoundHeap || name == kUnnamedMapping || name.starts_with(kFoundMappingPrefix);
  }
  auto operator<=>(const ObjectName&) const = default;
};

struct ObjectSize {
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_bytes = 0;   // the most that one process held at once
  bool is_one_block = true;  // no process allocated more than one
  bool is_resized = false;   // by realloc()
};

// What an object's labels have said of it.
struct ObjectType {
  std::string variable;
  DataType type;
  std::string alias;
  bool has_elements = false;
  bool is_array = false;
  bool may_be_header = false;  // What follows the first element may be of another type.
  bool is_doubtful = false;    // Its labels disagree, or a block's size did not fit.

  bool has_fields() const { return has_elements && !type.fields.empty(); }
  void merge(const ObjectType& other);
};

class Objects {
 public:
  Objects() { intern({}); }

  // Returns 0 for a new name once the table is full.
  ObjectId intern(const ObjectName& name);
  // Adds an object from another part of the run. No limit applies, so merge order does not matter.
  ObjectId merge(const ObjectName& name, const ObjectSize& more, const ObjectType& type,
                 bool was_full);
  void add_label(ObjectId id, const DataLabel& label);
  void doubt_type(ObjectId id) { types_[id].is_doubtful = true; }
  size_t count() const { return names_.size(); }
  bool is_full() const { return is_full_; }

  const ObjectName& name(ObjectId id) const { return *names_[id]; }
  const ObjectSize& size(ObjectId id) const { return sizes_[id]; }
  ObjectSize& size(ObjectId id) { return sizes_[id]; }
  const ObjectType& type(ObjectId id) const { return types_[id]; }
  bool has_fields(ObjectId id) const { return has_fields_[id] != 0; }
  // How often the fields of an object have changed after it may have been accessed.
  uint64_t late_types() const { return late_types_; }

 private:
  ObjectId find_or_add(const ObjectName& name, size_t most);

  std::map<ObjectName, ObjectId> ids_;
  std::vector<const ObjectName*> names_;
  std::vector<ObjectSize> sizes_;
  std::deque<ObjectType> types_;
  std::vector<uint8_t> has_fields_;  // as in types_, for hot loops
  uint64_t late_types_ = 0;
  bool is_full_ = false;
};

}  // namespace footfall
