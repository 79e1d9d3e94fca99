#pragma once

#include <map>

#include "base/zeroed_array.h"
#include "model/catalog.h"

namespace footfall {

// Where the elements of a type lie in the variables, mappings and large blocks of one process
// image.
class ElementRanges {
 public:
  // A range, or else the gap between two.
  struct Stretch {
    uint64_t start;
    uint64_t bytes;
    uint64_t origin;  // the address of the first element; 0 in a gap
  };

  ElementRanges() = default;
  ElementRanges(const ElementRanges& other) : ends_(other.ends_) {}
  ElementRanges& operator=(const ElementRanges&) = delete;

  // These two return the end of the addresses that they have changed, which may be beyond `end`.
  uint64_t add(uint64_t origin, uint64_t end);
  // Removes the ranges that begin between these addresses, and shortens one that runs into them.
  uint64_t remove(uint64_t start, uint64_t end);

  // The object only helps to find the answer among the recent ones.
  const Stretch& find(uint64_t address, ObjectId object) {
    Recent& recent = recent_[(address / kPageBytes + object * 0x9e3779b1) % kRecent];
    if (recent.version != version_ || address - recent.stretch.start >= recent.stretch.bytes)
      recent = {search(address), version_};
    return recent.stretch;
  }

 private:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr size_t kRecent = 1024;

  struct Recent {
    Stretch stretch;
    uint64_t version;
  };

  Stretch search(uint64_t address) const;

  std::map<uint64_t, uint64_t> ends_;  // by origin
  ZeroedArray<Recent> recent_{kRecent};
  uint64_t version_ = 1;
};

}  // namespace footfall
