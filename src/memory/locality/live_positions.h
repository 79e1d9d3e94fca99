// Every touch gets a position, which is dead once the same cache line is touched again. The reuse
// distance of a touch is the number of live positions after the previous touch of its cache line,
// that is, the length of the gap minus the dead positions in it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/zeroed_array.h"

namespace footfall {

class LivePositions {
 public:
  // Leaves only the positions from 1 to `live`, with room for about `room` in all.
  void restart(size_t live, uint64_t room);

  uint64_t next() const { return next_; }
  bool has_room(size_t count) const { return next_ + count <= dead_.size() * 64; }
  // It has a bit for each position. Position 0 stands for none, and is never killed.
  std::span<const uint64_t> dead() const { return dead_.span(); }

  // Takes the old positions of distinct cache lines, in the order of their first touches. It kills
  // each and replaces it with the line's distance. The next so many positions are then live.
  void move_on(std::span<uint32_t> positions);

 private:
  static constexpr size_t kMaxLevels = 6;

  // For each child, a node counts the dead positions under all later children. The counts of the
  // two lowest levels have 16 bits, and those of the others 32.
  struct alignas(64) Node {
    std::array<char, 64> dead_after;
  };

  template <size_t Levels, size_t VectorBytes>
  struct Tree;

  template <size_t Levels>
  void count_later(size_t count, uint32_t* distances);

  ZeroedArray<uint64_t> dead_;
  ZeroedArray<Node> nodes_;  // a tree over the words of dead_, leaves first
  std::array<uint32_t, kMaxLevels> level_starts_{};
  size_t levels_ = 0;
  uint64_t next_ = 1;
};

}  // namespace footfall
