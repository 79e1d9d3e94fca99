#pragma once

#include <functional>
#include <map>

#include "model/accesses.h"

namespace footfall {

// Ranges of addresses that do not overlap, each with an owner.
class RangeMap {
 public:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    ObjectId owner = 0;
  };

  // A callback for each subrange that paint() takes from its previous owner.
  using Displaced = std::function<void(const Range&)>;

  // Assigns the range to its owner, overwriting what was there. Owner 0 leaves a gap.
  void paint(const Range& range, const Displaced& displaced = {});

  // The range or the gap that holds an address.
  Range find(uint64_t address) const;

 private:
  std::map<uint64_t, Range> by_end_;
};

}  // namespace footfall
