#include "memory/findings/heat_map.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

constexpr uint64_t kCountsForEachVote = 17;

void vote(HeatGrid::Row& row, const HeatGrid::Row& part) {
  const bool wins = part.leader != row.leader && part.lead > row.lead;
  row.lead = part.leader == row.leader ? row.lead + part.lead
             : wins                    ? part.lead - row.lead
                                       : row.lead - part.lead;
  row.leader = wins ? part.leader : row.leader;
  row.votes += part.votes;
}

}  // namespace

void HeatGrid::add(const uint64_t* lines, const ObjectId* owners,
                   std::span<const uint16_t> positions, uint64_t time) {
  for (auto next = positions.begin(); next != positions.end();) {
    reach(time + *next);
    const uint64_t column = (time + *next) >> column_shift;
    const auto end = std::lower_bound(next, positions.end(), ((column + 1) << column_shift) - time);
    uint64_t* const counts = columns[column].data();
    for (unsigned shift = row_shift; next != end; ++next) {
      if (const Recent& recent = recent_for(lines[*next] >> shift);
          recent.number == lines[*next] >> shift) [[likely]] {
        ++counts[recent.index];
        continue;
      }
      ++counts[row_index_of(lines[*next])];
      while (rows.size() > kMaxRows) merge_rows();
      shift = row_shift;
    }
  }
  for (size_t k = kCountsForEachVote - 1 - counted_ % kCountsForEachVote; k < positions.size();
       k += kCountsForEachVote) {
    vote(rows[row_index_of(lines[positions[k]])], {0, owners[positions[k]], 1, 1});
  }
  counted_ += positions.size();
}

size_t HeatGrid::row_index_of(uint64_t line) {
  const uint64_t number = line >> row_shift;
  Recent& recent = recent_for(number);
  if (recent.number == number && recent.index < rows.size()) return recent.index;
  auto found = std::ranges::lower_bound(row_indices_, std::pair(number, size_t{0}));
  if (found == row_indices_.end() || found->first != number) {
    found = row_indices_.emplace(found, number, rows.size());
    rows.push_back({number});
  }
  recent = {number, found->second};
  return recent.index;
}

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
  const unsigned old_shift = row_shift++;
  row_indices_.clear();
  std::ranges::fill(recent_, Recent{});
  std::vector<size_t> new_indices;
  for (const Row& old : std::exchange(rows, {})) {
    new_indices.push_back(row_index_of(old.number << old_shift));
    vote(rows[new_indices.back()], old);
  }
  for (auto& column : columns) {
    const auto old = std::exchange(column, {});
    for (size_t row = 0; row < new_indices.size(); ++row) column[new_indices[row]] += old[row];
  }
}

}  // namespace footfall
