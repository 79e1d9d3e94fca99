#pragma once

#include <cstdint>
#include <span>

#include "memory/core/flat_map.h"

namespace footfall {

// Numbers the cache lines of one address space from 0, in order of first touch, so that data about
// each cache line can be kept in a plain array.
//
// Neighbouring lines form a group, whose numbers lie side by side. So a sweep seldom misses in the
// analyser's own caches. A group gets room for those only at its second line, which keeps a sparse
// footprint small.
class CacheLineIndex {
 public:
  static constexpr uint64_t kMaxLines = (uint64_t{1} << 31) - 1;

  void number(std::span<const uint64_t> lines, uint32_t* numbers);

  size_t size() const { return size_; }

 private:
  static constexpr size_t kGroupLines = 16;
  static constexpr uint32_t kIsGroup = 1U << 31;

  void number_some(std::span<const uint64_t> lines, uint32_t* numbers);
  uint32_t find_or_add(uint64_t line);

  // By group: kIsGroup plus its row in cells_, or else the number of its only line plus 1.
  FlatMap<uint64_t, 60> entries_;
  // Each row has the numbers of a group's lines plus 1, or 0. The first row stays empty.
  ZeroedArray<uint32_t> cells_{kGroupLines};
  ZeroedArray<uint8_t> members_;  // By number, for a group's first line: which of the group it is.
  uint32_t size_ = 0;
};

}  // namespace footfall
