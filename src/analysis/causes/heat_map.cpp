#include "analysis/causes/heat_map.h"

#include <utility>

namespace footfall {

void HeatGrid::reach(uint64_t time) {
  for (; time >> column_shift >= kMaxColumns; ++column_shift) {
    columns.resize(kMaxColumns);
    for (size_t to = 0; to < kMaxColumns / 2; ++to) {
      for (size_t row = 0; row < rows.size(); ++row)
        columns[to][row] = columns[2 * to][row] + columns[2 * to + 1][row];
    }
    columns.resize(kMaxColumns / 2);
  }
  columns.resize(std::max<size_t>(columns.size(), (time >> column_shift) + 1));
}

void HeatGrid::merge_rows() {
  ++row_shift;
  places_.clear();
  std::vector<uint32_t> new_places;
  for (const Row& old : std::exchange(rows, {})) {
    auto& slot = places_.slot(old.number / 2);
    if (slot.value == 0) {
      rows.push_back({old.number / 2});
      slot.value = rows.size();
    }
    vote(rows[slot.value - 1], old.leader, old.lead);
    new_places.push_back(slot.value - 1);
  }
  for (auto& column : columns) {
    const auto old = std::exchange(column, {});
    for (size_t row = 0; row < new_places.size(); ++row) column[new_places[row]] += old[row];
  }
}

}  // namespace footfall
