#include "memory/findings/heat_map.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

void vote(HeatGrid::Row& row, const HeatGrid::Row& part) {
  const bool wins = part.leader != row.leader && part.lead > row.lead;
  row.lead = part.leader == row.leader ? row.lead + part.lead
             : wins                    ? part.lead - row.lead
                                       : row.lead - part.lead;
  row.leader = wins ? part.leader : row.leader;
  row.votes += part.votes;
}

}  // namespace

void HeatGrid::add(const Visits& visits, std::span<const uint8_t> chosen, uint64_t time,
                   const ObjectId* objects) {
  const uint8_t* next = chosen.data();
  const uint8_t* const end = next + chosen.size();
  while (next != end) {
    // The plain cases are those of a known row and the present column, up to the next vote.
    if (const uint64_t column = (time + visits.firsts[*next]) >> column_shift;
        column < columns.size()) {
      const uint8_t* const start = next;
      const uint8_t* stop = next + std::min<size_t>(end - next, counts_to_vote_ - 1);
      while (stop != next && (time + visits.firsts[stop[-1]]) >> column_shift != column) --stop;
      uint64_t* const counts = columns[column].data();
      const Recent* const recent = recent_.data();
      const uint64_t* const lines = visits.lines;
      for (const unsigned shift = row_shift; next != stop; ++next) {
        const uint64_t number = lines[*next] >> shift;
        const Recent& row = recent[recent_place(number)];
        if (row.number != number) break;
        ++counts[row.index];
      }
      counts_to_vote_ -= next - start;
      if (next == end) return;
    }
    add_slowly(visits.lines[*next], objects[visits.sites[*next]], time + visits.firsts[*next]);
    ++next;
  }
}

void HeatGrid::add_slowly(uint64_t line, ObjectId owner, uint64_t time) {
  reach(time);
  const size_t row = row_index_of(line);
  ++columns[time >> column_shift][row];
  if (--counts_to_vote_ == 0) {
    vote(rows[row], {0, owner, 1, 1});
    counts_to_vote_ = column_shift < kColumnShiftOfLongRun ? kCountsForEachVote : kCountsInLongRun;
  }
  while (rows.size() > kMaxRows) merge_rows();
}

size_t HeatGrid::row_index_of(uint64_t line) {
  const uint64_t number = line >> row_shift;
  Recent& recent = recent_[recent_place(number)];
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
