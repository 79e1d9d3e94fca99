// Exact reuse distances.
//
// Every touch gets a position, which is dead once the same cache line is touched again. The
// distance of a touch is the number of live positions after the previous touch of its cache line,
// that is, the length of the gap minus the dead positions in it.
//
// Reuses within a run need no history (run_distances.h). Only a cache line's first touch in a run
// is looked up in the history kept here, and only its last touch gets a position. Runs can
// therefore be processed in parallel and then joined in order.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/zeroed_array.h"
#include "memory/core/epochs.h"

namespace footfall {

// The distinct cache lines of a run or an epoch, in order of first touch.
struct DistinctLines {
  std::span<const uint32_t> numbers;  // from a CacheLineIndex
  const uint16_t* lasts = nullptr;    // the position of each one's last touch
  size_t touches = 0;
  size_t cache_line_count = 0;  // the index's size
};

// The history of one address space.
class ReuseStack {
 public:
  // Writes the distance of each line's first touch.
  void measure(const DistinctLines& lines, uint32_t* distances);

  // Returns the numbers of the `count` most recently touched cache lines at most, oldest first.
  std::vector<uint32_t> newest(size_t count) const;

 private:
  static constexpr size_t kMaxLevels = 6;

  // For each child, a node counts the dead positions under all later children. The counts of the
  // two lowest levels have 16 bits, and those of the others 32.
  struct alignas(64) Node {
    std::array<char, 64> dead_after;
  };

  template <size_t Levels>
  struct Tree;

  template <size_t Levels>
  void count_later(size_t count, uint32_t* distances);

  // Compacts the positions by dropping the dead ones, and makes room for more.
  void renumber();

  ZeroedArray<uint32_t> positions_;  // of each cache line's last touch, or 0 if it has none
  ZeroedArray<uint64_t> dead_;       // a bit for each position
  ZeroedArray<Node> nodes_;          // a tree over the words of dead_, leaves first
  std::array<uint32_t, kMaxLevels> level_starts_{};
  size_t levels_ = 0;
  uint64_t next_ = 1;
};

}  // namespace footfall
