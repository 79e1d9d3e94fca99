// Exact reuse distances, by the method of live_positions.h.
//
// Reuses within a run need no history (run_distances.h). Only a cache line's first touch in a run
// is looked up in the history kept here, and only its last touch gets a position. Runs can
// therefore be processed in parallel and then joined in order.
#pragma once

#include <vector>

#include "memory/core/epochs.h"
#include "memory/locality/live_positions.h"

namespace footfall {

// The distinct cache lines of a run or an epoch, in order of first touch.
struct DistinctLines {
  std::span<const uint32_t> numbers;  // from a CacheLineIndex
  const uint16_t* ranks = nullptr;    // in the order of their last touches, from 0
  size_t cache_line_count = 0;        // the index's size
};

// Takes the position of each line's last touch, among so many touches.
void rank_last_touches(std::span<const uint16_t> lasts, size_t touches, uint16_t* ranks);

// The history of one address space.
class ReuseStack {
 public:
  // Writes the distance of each line's first touch.
  void measure(const DistinctLines& lines, uint32_t* distances);

  // Returns the numbers of the `count` most recently touched cache lines at most, oldest first.
  std::vector<uint32_t> newest(size_t count) const;

 private:
  // Compacts the positions by dropping the dead ones, and makes room for more.
  void renumber();

  ZeroedArray<uint32_t> positions_;  // of each cache line's last touch, or 0 if it has none
  LivePositions live_;
};

}  // namespace footfall
