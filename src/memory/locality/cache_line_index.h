#pragma once

#include <cstdint>
#include <span>

#include "memory/core/flat_map.h"

namespace footfall {

// Numbers the lines of one address space from 0, in order of first touch, so that whatever is
// kept for each line can be a plain array.
class CacheLineIndex {
 public:
  static constexpr uint64_t kMaxLines = uint64_t{1} << 31;

  // Writes the number of each.
  void number(std::span<const uint64_t> lines, uint32_t* numbers);

  size_t size() const { return numbers_.size(); }

 private:
  FlatMap<uint64_t, 60> numbers_;  // each plus 1
};

}  // namespace footfall
