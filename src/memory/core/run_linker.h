#pragma once

#include <array>
#include <cstdint>

#include "memory/core/touches.h"

namespace footfall {

// Computes the RunLinks of a run. This is the only table lookup that is made for every touch.
//
// Each touch swaps its mark (a position and a tag) into a slot chosen by hashing its cache line.
// That loop has no branches, so it runs at the speed of its stores. A second loop finds the few
// displaced marks that belong to another cache line, and follows their chain to the right one.
class RunLinker {
 public:
  // Fills in the link columns of one of the parcel's runs.
  void link(TouchParcel& parcel, TouchParcel::Piece& piece);

 private:
  static constexpr size_t kSlots = 1 << 16;

  template <class T>
  struct alignas(64) Column : std::array<T, kMaxRunTouches + 1 + 192> {};  // avoids set conflicts

  // Returns whether a slot and a mark are enough to identify every cache line of the run.
  bool make_marks(const TouchRun& run);
  void exchange_marks(const TouchRun& run, TouchParcel& parcel, size_t start);
  void link_touches(const TouchRun& run, bool marks_tell, uint16_t* previous);
  static void number_accesses(const TouchRun& run, TouchParcel& parcel, size_t start);
  void list_lines(const TouchRun& run, TouchParcel& parcel, TouchParcel::Piece& piece);
  // Returns the first mark in the chain from `mark` that belongs to cache line `line`, or 0.
  uint32_t follow(const TouchRun& run, uint32_t mark, uint64_t line) const;

  Column<uint16_t> slots_{};
  Column<uint32_t> own_marks_{};
  Column<uint32_t> marks_{};  // the mark that each touch displaced
  Column<uint32_t> scratch_{};
  Column<uint8_t> is_strange_{};
  Column<uint8_t> is_first_{};
  // These tables are indexed by slot, and are all 0 between runs.
  std::array<uint32_t, kSlots> latest_marks_{};
  std::array<uint8_t, kSlots + 1> states_{};
};

// Computes the links of each run in `parcel` and the reuse distances within it. Neither needs any
// history, so many threads may call this at once on different parcels.
void link_runs(TouchParcel& parcel);

}  // namespace footfall
