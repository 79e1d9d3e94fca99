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
#include "memory/core/touches.h"

namespace footfall {

constexpr uint32_t kColdDistance = UINT32_MAX;

// The history of one address space.
class ReuseStack {
 public:
  // Writes the distance of each first touch of the run that `links` describes. `numbers` has the
  // CacheLineIndex number of each first touch, and `cache_line_count` is that index's size.
  void measure(const RunLinks& links, std::span<const uint32_t> numbers, size_t cache_line_count,
               uint32_t* distances);

  // Returns the numbers of the `count` most recently touched cache lines at most, oldest first.
  std::vector<uint32_t> newest(size_t count) const;

 private:
  static constexpr size_t kFanOut = 16;
  static constexpr size_t kMaxLevels = 7;

  // For each child, a node counts the dead positions under all later children.
  struct alignas(64) Node {
    std::array<uint32_t, kFanOut> dead_after;
  };

  struct Tree;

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
