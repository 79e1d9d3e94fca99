#pragma once

#include <array>
#include <cstdint>

#include "memory/core/touches.h"

namespace footfall {

// Finds the RunLinks of runs. This is the one table lookup that every touch gets.
//
// Each touch leaves its mark in a slot chosen by its line, and takes the one that was there, with
// no look at it: a loop that decides nothing runs at the speed of its stores. A second loop finds
// the few marks that belong to another line, and follows the chain of marks back to the right one.
class RunLinker {
 public:
  // Fills in the link columns of one of the parcel's runs.
  void link(TouchParcel& parcel, TouchParcel::Piece& piece);

 private:
  static constexpr size_t kSlots = 1 << 16;

  template <class T>
  struct alignas(64) Column : std::array<T, kMaxRunTouches + 1 + 192> {};  // staggered in the cache

  // Says whether the marks tell their lines.
  bool make_marks(const TouchRun& run);
  void exchange_marks(const TouchRun& run, TouchParcel& parcel, size_t start);
  void link_touches(const TouchRun& run, bool marks_tell, uint16_t* previous);
  static void number_accesses(const TouchRun& run, TouchParcel& parcel, size_t start);
  void list_lines(const TouchRun& run, TouchParcel& parcel, TouchParcel::Piece& piece);
  // The first mark in the chain from `mark` that is of `line`, or 0.
  uint32_t follow(const TouchRun& run, uint32_t mark, uint64_t line) const;

  Column<uint16_t> slots_{};
  Column<uint32_t> own_marks_{};
  Column<uint32_t> marks_{};  // the one that each touch took
  Column<uint32_t> scratch_{};
  Column<uint8_t> is_strange_{};
  Column<uint8_t> is_first_{};
  // By slot, and all 0 between runs.
  std::array<uint32_t, kSlots> latest_marks_{};
  std::array<uint8_t, kSlots + 1> states_{};
};

// All that a parcel's runs tell by themselves: their links, and the distances inside them. Any
// number of threads may be at it at once.
void link_runs(TouchParcel& parcel);

}  // namespace footfall
