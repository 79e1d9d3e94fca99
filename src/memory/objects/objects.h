// The data objects of a whole run. Objects with equal names in different processes are merged.
#pragma once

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

struct ObjectName {
  ObjectKind kind = ObjectKind::kUnknown;
  // The allocating function, the variable, the thread or the path; otherwise a label in brackets.
  std::string name{};
  std::string module{};
  std::string file{};  // of the call that asked for the memory
  uint32_t line = 0;
  uint64_t offset = 0;  // in the module: of a variable, or of a call without a source line
  auto operator<=>(const ObjectName&) const = default;
};

struct ObjectSize {
  uint64_t allocations = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_bytes = 0;   // the most that one process held at once
  bool is_one_block = true;  // no process allocated more than one
};

class Objects {
 public:
  Objects() { intern({}); }

  // Returns 0 for a new name once the table is full.
  ObjectId intern(const ObjectName& name);
  // Adds an object from another part of the run. No limit applies, so merge order does not matter.
  ObjectId merge(const ObjectName& name, const ObjectSize& more, bool was_full);
  size_t count() const { return names_.size(); }
  bool is_full() const { return is_full_; }

  const ObjectName& name(ObjectId id) const { return *names_[id]; }
  const ObjectSize& size(ObjectId id) const { return sizes_[id]; }
  ObjectSize& size(ObjectId id) { return sizes_[id]; }

 private:
  ObjectId find_or_add(const ObjectName& name, size_t most);

  std::map<ObjectName, ObjectId> ids_;
  std::vector<const ObjectName*> names_;
  std::vector<ObjectSize> sizes_;
  bool is_full_ = false;
};

// The heap of a program whose allocator has no symbols, and what an allocator keeps for itself.
constexpr std::string_view kUnwatchedHeap = "[heap]";
constexpr std::string_view kAllocatorObjectName = "[allocator]";

}  // namespace footfall
