// Exact reuse distances.
//
// Give every touch a position, and call a position dead once its line has been touched again. The
// distance of a touch is then the number of live positions after its line's previous one: the
// length of the gap less the dead in it.
//
// Reuses inside a run need nothing else (run_distances.h). Only a line's first touch in the run
// comes to the whole history, which is here, and only its last touch takes a position in it. This
// is also how the analysis splits by time: runs can be solved apart, and joined in order.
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
  // CacheLineIndex number of each of its firsts, and `source_line_count` is that index's size.
  void measure(const RunLinks& links, std::span<const uint32_t> numbers, size_t source_line_count,
               uint32_t* distances);

  // The numbers of up to `count` lines that were touched last, oldest first.
  std::vector<uint32_t> newest(size_t count) const;

 private:
  static constexpr size_t kFanOut = 16;
  static constexpr size_t kMaxLevels = 7;

  // For each child: the dead positions under the children after it.
  struct alignas(64) Node {
    std::array<uint32_t, kFanOut> dead_after;
  };

  struct Tree;

  // Closes up the dead positions, and makes room for more.
  void renumber();

  ZeroedArray<uint32_t> positions_;  // by line number: that of its last touch, or 0 for none
  ZeroedArray<uint64_t> dead_;       // a bit for each position
  ZeroedArray<Node> nodes_;          // a tree over the words of dead_, leaves first
  std::array<uint32_t, kMaxLevels> level_starts_{};
  size_t levels_ = 0;
  uint64_t next_ = 1;
};

}  // namespace footfall
