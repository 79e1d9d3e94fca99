#pragma once

#include <array>
#include <span>
#include <tuple>
#include <vector>

#include "memory/core/epochs.h"

namespace footfall {

// Counts by address and time, in a grid of bounded size: rows and columns double in width as
// needed. Only rows that have a count exist, so the gaps of an address space take no room.
class HeatGrid {
 public:
  static constexpr size_t kMaxRows = 320;
  static constexpr size_t kMaxColumns = 256;

  struct Row {
    uint64_t number = 0;  // its first cache line, shifted right by row_shift
    // A Boyer-Moore majority vote for the row's object, over a sample of its counts.
    ObjectId leader = 0;
    uint64_t lead = 0;
    uint64_t votes = 0;
  };

  // Counts the first touches of some visits, of an epoch that starts at `time`. `objects` has the
  // object of each site.
  void add(const Visits& visits, std::span<const uint8_t> chosen, uint64_t time,
           const ObjectId* objects);

  // Extends the columns to cover `time`.
  void reach(uint64_t time);

  auto packed_fields() { return std::tie(row_shift, column_shift, rows, columns); }

  unsigned row_shift = 0;
  unsigned column_shift = 8;
  std::vector<Row> rows;
  std::vector<std::array<uint64_t, kMaxRows + 1>> columns;

 private:
  struct Recent {
    uint64_t number = UINT64_MAX;
    size_t index = 0;  // in `rows`
  };
  static constexpr uint32_t kCountsForEachVote = 17;
  // A long run has enough votes with fewer.
  static constexpr unsigned kColumnShiftOfLongRun = 16;
  static constexpr uint32_t kCountsInLongRun = 131;
  static constexpr unsigned kRecentBits = 11;

  static size_t recent_place(uint64_t number) {
    return number * 0x9e3779b97f4a7c15 >> (64 - kRecentBits);
  }
  void add_slowly(uint64_t line, ObjectId owner, uint64_t time);
  size_t row_index_of(uint64_t line);
  void merge_rows();

  std::vector<Recent> recent_{size_t{1} << kRecentBits};
  std::vector<std::pair<uint64_t, size_t>> row_indices_;  // by number
  uint32_t counts_to_vote_ = kCountsForEachVote;
};

}  // namespace footfall
