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
  void link(std::span<const uint64_t> lines);

  // For each touch: the position of the previous one plus 1, or 0 for the line's first.
  std::span<const uint16_t> previous() const { return {previous_.data(), touches_}; }
  // For each distinct line, in order of appearance: the positions of its first and last touch.
  std::span<const uint16_t> firsts() const { return {firsts_.data(), distinct_}; }
  std::span<const uint16_t> lasts() const { return {lasts_.data(), distinct_}; }

 private:
  static constexpr unsigned kTableBits = 16;

  size_t touches_ = 0;
  size_t distinct_ = 0;
  std::array<uint16_t, kMaxRunTouches> previous_{};
  std::array<uint16_t, kMaxRunTouches> firsts_{};
  std::array<uint16_t, kMaxRunTouches> lasts_{};
  std::array<uint32_t, kMaxRunTouches> first_slots_{};  // slot << 16 | position
  std::array<uint16_t, 1 << kTableBits> latest_{};      // a position plus 1; all 0 between runs
};

}  // namespace footfall
