#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "memory/locality/run_distances.h"

namespace footfall {

// Links the touches of one run that share a cache line. Most touches have a predecessor in the run;
// only each cache line's first and last touch need tables that cover the whole footprint.
struct RunLinks {
  // For each touch, 1 plus the position of the previous touch of its cache line, or 0 if none.
  std::span<const uint16_t> previous;
  // The distinct cache lines in order of appearance, and the positions of their first and last
  // touch.
  std::span<const uint64_t> lines;
  std::span<const uint16_t> firsts;
  std::span<const uint16_t> lasts;
};

// Computes the RunLinks of a run.
//
// Each touch swaps its mark (a position and a tag) into a slot chosen by hashing its cache line.
// That loop has no branches, so it runs at the speed of its stores. A second loop finds the few
// displaced marks that belong to another cache line, and follows their chain to the right one.
class RunLinker {
 public:
  // The links are valid until the next call.
  RunLinks link(std::span<const uint64_t> lines);

 private:
  static constexpr size_t kSlots = 1 << 16;

  template <class T>
  struct alignas(64) Column : std::array<T, kMaxRunTouches + 1 + 192> {};  // avoids set conflicts

  // Returns whether a slot and a mark are enough to identify every cache line of the run.
  bool make_marks(std::span<const uint64_t> lines);
  void link_touches(std::span<const uint64_t> lines, bool marks_tell);
  size_t list_lines(std::span<const uint64_t> lines);
  // Returns the first mark in the chain from `mark` that belongs to cache line `line`, or 0.
  uint32_t follow(std::span<const uint64_t> lines, uint32_t mark, uint64_t line) const;

  Column<uint16_t> slots_{};
  Column<uint32_t> own_marks_{};
  Column<uint32_t> marks_{};  // the mark that each touch displaced
  Column<uint32_t> scratch_{};
  Column<uint8_t> is_strange_{};
  Column<uint8_t> is_first_{};
  Column<uint16_t> previous_{};
  Column<uint64_t> distinct_lines_{};
  Column<uint16_t> firsts_{};
  Column<uint16_t> lasts_{};
  std::array<uint32_t, kSlots> latest_marks_{};  // by slot; all 0 between runs
};

}  // namespace footfall
