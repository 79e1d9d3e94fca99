// The results of the memory analyses are counts by site and by call path. Those of a function, a
// source line or an object are sums over the sites that a key maps to it.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "model/metrics.h"

namespace footfall {

// One row of a CountTable, or several that are merged. A metric that it lacks reads as 0.
class CountRow {
 public:
  explicit CountRow(size_t levels = 0) : levels_(levels) {}

  size_t levels() const { return levels_; }
  // How many values it has of that metric: none, one, or one for each level.
  size_t width(Metric metric) const;

  uint64_t at(Metric metric, size_t level = 0) const;
  uint64_t accesses() const { return at("reads") + at("writes"); }
  uint64_t misses(size_t level) const { return at("misses", level); }
  uint64_t misses_of_all_levels() const;
  // The findings take unclassified misses for these, as in a long run most of them are.
  uint64_t capacity_misses(size_t level) const {
    return misses(level) - at("cold_misses", level) - at("conflict_misses", level) -
           at("coherence_misses", level);
  }

  void merge(Metric metric, size_t level, uint64_t value);
  void merge(const CountRow& other);

  auto packed_fields() { return std::tie(levels_, present_, values_, further_values_); }

 private:
  friend class CountTable;
  static constexpr size_t kSingleMetrics =
      std::ranges::count(kMetrics, MetricInfo::kSingle, &MetricInfo::shape);
  // A report makes many rows, so those of up to three levels need no allocation.
  static constexpr size_t kOwnValues = kSingleMetrics + 3 * (kMetrics.size() - kSingleMetrics);

  uint64_t& value_at(size_t place) {
    return place < kOwnValues ? values_[place] : further_values_[place - kOwnValues];
  }

  // Makes room for the values of so many levels, if it has fewer.
  void widen(size_t levels);
  // Adds the metrics that `other` has and it lacks, as zeros.
  void take_shape(const CountRow& other);

  size_t levels_;
  uint64_t present_ = 0;  // a bit for each metric
  std::array<uint64_t, kOwnValues> values_{};
  std::vector<uint64_t> further_values_;
};

// It has only the metrics that a stage has given it. Those that most rows have are given and stored
// by column. The others, such as the causes of misses, are given and stored by row.
class CountTable {
 public:
  // The column may stop short of the last rows.
  void set(Metric metric, size_t level, std::vector<uint64_t> column);

  void merge(size_t row, CountRow counts);
  // Takes the metrics of `other`, which this table must lack.
  void take_metrics(CountTable other);

  uint64_t at(size_t row, Metric metric, size_t level = 0) const;
  void merge_into(CountRow& sum, size_t row) const;
  CountRow row(size_t row) const;
  CountRow total() const;

  // The rows that have an access. In a sample, a row may have only a page fault.
  std::vector<uint32_t> busy_rows() const;

  // Merges the busy rows that have the same key.
  template <class KeyOf>
  auto group_by(KeyOf key_of) const {
    std::map<decltype(key_of(uint32_t{})), CountRow> groups;
    for (const uint32_t row : busy_rows()) merge_into(groups[key_of(row)], row);
    return groups;
  }

  // A table of just those rows.
  CountTable select(std::span<const uint32_t> rows) const;
  // Merges row i of `other` into row `rows[i]`.
  void merge(const CountTable& other, std::span<const uint32_t> rows);
  // Merges each row of a tree into its ancestors. A parent must come before its children.
  void merge_into_ancestors(std::span<const uint32_t> parents);

  auto packed_fields() { return std::tie(columns_, places_, rows_, zeros_); }

 private:
  using Column = std::vector<uint64_t>;

  template <class Use>
  void for_each_column(Use use) const;
  // Null if nothing has been merged into that row.
  const CountRow* stored(size_t row) const;

  std::array<std::vector<Column>, kMetrics.size()> columns_;  // by metric, and then by level
  std::vector<uint32_t> places_;  // by row: 1 plus an index into rows_, or 0
  std::deque<CountRow> rows_;
  CountRow zeros_;  // It has each metric that any of those has.
};

}  // namespace footfall
