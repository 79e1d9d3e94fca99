#pragma once

#include <array>
#include <vector>

#include "analysis/memory/flat_map.h"
#include "model/accesses.h"

namespace footfall {

// Counts by line and time, in a grid of bounded size: rows and columns double in width as needed.
// Only rows that have a count exist, so the gaps of an address space take no room.
class HeatGrid {
 public:
  static constexpr size_t kMaxRows = 320;
  static constexpr size_t kMaxColumns = 256;

  struct Row {
    uint64_t number = 0;  // its first line, shifted by row_shift
    ObjectId leader = 0;  // by majority vote
    uint64_t lead = 0;
  };

  HeatGrid() { places_.reserve_more(kMaxRows + 2); }

  void add(uint64_t line, uint64_t time, ObjectId object) {
    if (time >> column_shift >= columns.size()) [[unlikely]] {
      reach(time);
    }
    auto& slot = places_.slot(line >> row_shift);
    if (slot.value == 0) [[unlikely]] {
      rows.push_back({line >> row_shift});
      slot.value = rows.size();
    }
    ++columns[time >> column_shift][slot.value - 1];
    vote(rows[slot.value - 1], object, 1);
    while (rows.size() > kMaxRows) merge_rows();
  }

  // Makes the columns go as far as that.
  void reach(uint64_t time);

  unsigned row_shift = 0;
  unsigned column_shift = 8;
  std::vector<Row> rows;
  std::vector<std::array<uint64_t, kMaxRows + 1>> columns;

 private:
  static void vote(Row& row, ObjectId object, uint64_t votes) {
    const bool wins = object != row.leader && votes > row.lead;
    row.lead = object == row.leader ? row.lead + votes : wins ? votes - row.lead : row.lead - votes;
    row.leader = wins ? object : row.leader;
  }
  void merge_rows();

  FlatMap<uint64_t, 50> places_;  // in `rows`, each plus 1
};

}  // namespace footfall
