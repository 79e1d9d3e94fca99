#pragma once

#include <cstdint>
#include <span>

#include "memory/core/flat_map.h"

namespace footfall {

// Numbers the cache lines of one address space from 0, in order of first touch, so that data about
// each cache line can be kept in a plain array.
class CacheLineIndex {
 public:
  static constexpr uint64_t kMaxLines = uint64_t{1} << 31;

  // It takes kMaxEpochTouches distinct lines at most.
  void number(std::span<const uint64_t> lines, uint32_t* numbers);

  size_t size() const { return numbers_.size(); }

 private:
  FlatMap<uint64_t, 60> numbers_;  // each cache line's number plus 1
  // A direct-mapped cache in front of that, whose lookups have no branch. An entry has a line's
  // high bits plus 1, above its number.
  ZeroedArray<uint64_t> recent_;
};

}  // namespace footfall
