#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "analysis/memory/touches.h"

namespace footfall {

// Links each touch of a run to the one before it on the same line. Most touches find theirs inside
// the run, in a table that fits the processor's caches; only each line's first and last touch
// need the tables that cover the whole footprint. One object serves every run in turn.
class RunLinks {
 public:
  // The arguments are a TouchRun's.
  void link(std::span<const uint64_t> lines, std::span<const uint16_t> spills);

  // For each touch: the position of the previous one plus 1, or 0 for the line's first.
  std::span<const uint16_t> previous() const { return {previous_.data(), touches_}; }
  // For each touch: the number of its access in the run, and that of the previous touch's.
  std::span<const uint16_t> accesses() const { return {accesses_.data(), touches_}; }
  std::span<const uint16_t> previous_accesses() const { return {previous_accesses_.data(), touches_}; }
  // For each distinct line, in order of appearance: the positions of its first and last touch.
  std::span<const uint16_t> firsts() const { return {firsts_.data(), distinct_}; }
  std::span<const uint16_t> lasts() const { return {lasts_.data(), distinct_}; }

 private:
  static constexpr unsigned kTableBits = 16;

  template <class T>
  struct alignas(64) Column : std::array<T, kMaxRunTouches + 1> {};

  void prepare(std::span<const uint64_t> lines, std::span<const uint16_t> spills);
  void exchange(std::span<const uint64_t> lines);
  void collect();

  size_t touches_ = 0;
  size_t distinct_ = 0;
  Column<uint16_t> previous_{};
  Column<uint16_t> accesses_{};
  Column<uint16_t> previous_accesses_{};
  Column<uint16_t> firsts_{};
  Column<uint16_t> lasts_{};

  // A mark is a touch's access << 16 | its position plus 1. Each touch leaves its own in the
  // table, and takes the one that was there.
  Column<uint32_t> marks_{};
  Column<uint16_t> slots_{};
  Column<uint8_t> is_first_{};
  std::array<uint32_t, 1 << kTableBits> table_{};  // all 0 between runs
};

}  // namespace footfall
