#include "model/count_table.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

static_assert(kMetrics.size() <= 64, "CountRow has a bit for each");

// A row's values are the single metrics, and then each level's others.
struct RowLayout {
  std::array<size_t, kMetrics.size()> slots{};
  std::array<size_t, 2> counts{};                                // by shape
  std::array<std::array<Metric, kMetrics.size()>, 2> metrics{};  // by shape and slot
  uint64_t per_level = 0;  // a bit for each metric of that shape

  constexpr RowLayout() {
    for (const Metric metric : Metric::all()) {
      const size_t slot = slots[metric.index()] = counts[metric->shape]++;
      metrics[metric->shape][slot] = metric;
      per_level |= uint64_t{metric->shape} << metric.index();
    }
  }

  constexpr Metric metric_at(size_t place) const {
    return place < counts[0] ? metrics[0][place] : metrics[1][(place - counts[0]) % counts[1]];
  }

  constexpr size_t size(size_t levels) const { return counts[0] + levels * counts[1]; }
  constexpr size_t place(Metric metric, size_t level) const {
    return slots[metric.index()] + (metric->shape == MetricInfo::kPerLevel ? size(level) : 0);
  }
};
constexpr RowLayout kRowLayout;

void merge_value(Metric metric, uint64_t& sum, uint64_t value) {
  constexpr bool kHasMaxima =
      std::ranges::count(kMetrics, MetricInfo::kMax, &MetricInfo::merge) > 0;
  sum = kHasMaxima && metric->merge == MetricInfo::kMax ? std::max(sum, value) : sum + value;
}

uint64_t cell_of(const std::vector<uint64_t>& column, size_t row) {
  return row < column.size() ? column[row] : 0;
}

}  // namespace

size_t CountRow::width(Metric metric) const {
  if ((present_ >> metric.index() & 1) == 0) return 0;
  return metric->shape == MetricInfo::kPerLevel ? levels_ : 1;
}

uint64_t CountRow::at(Metric metric, size_t level) const {
  const size_t place = kRowLayout.place(metric, level);
  return place < kOwnValues ? values_[place] : cell_of(further_values_, place - kOwnValues);
}

uint64_t CountRow::misses_of_all_levels() const {
  uint64_t sum = 0;
  for (size_t level = 0; level < levels_; ++level) sum += misses(level);
  return sum;
}

void CountRow::widen(size_t levels) {
  levels_ = std::max(levels_, levels);
  if (kRowLayout.size(levels_) > kOwnValues)
    further_values_.resize(kRowLayout.size(levels_) - kOwnValues);
}

void CountRow::merge(Metric metric, size_t level, uint64_t value) {
  widen(metric->shape == MetricInfo::kPerLevel ? level + 1 : 0);
  present_ |= uint64_t{1} << metric.index();
  merge_value(metric, value_at(kRowLayout.place(metric, level)), value);
}

void CountRow::take_shape(const CountRow& other) {
  if (other.present_ == 0) return;
  widen((other.present_ & kRowLayout.per_level) != 0 ? other.levels_ : 0);
  present_ |= other.present_;
}

void CountRow::merge(const CountRow& other) {
  take_shape(other);
  for (size_t i = 0; i < kOwnValues; ++i)
    merge_value(kRowLayout.metric_at(i), values_[i], other.values_[i]);
  for (size_t i = 0; i < std::min(further_values_.size(), other.further_values_.size()); ++i)
    merge_value(kRowLayout.metric_at(kOwnValues + i), further_values_[i], other.further_values_[i]);
}

template <class Use>
void CountTable::for_each_column(Use use) const {
  for (const Metric metric : Metric::all()) {
    const std::vector<Column>& levels = columns_[metric.index()];
    for (size_t level = levels.size(); level-- > 0;) use(metric, level, levels[level]);
  }
}

void CountTable::set(Metric metric, size_t level, std::vector<uint64_t> column) {
  std::vector<Column>& levels = columns_[metric.index()];
  levels.resize(std::max(levels.size(), level + 1));
  levels[level] = std::move(column);
}

const CountRow* CountTable::stored(size_t row) const {
  return row < places_.size() && places_[row] != 0 ? &rows_[places_[row] - 1] : nullptr;
}

void CountTable::merge(size_t row, CountRow counts) {
  zeros_.take_shape(counts);
  if (row >= places_.size()) places_.resize(row + 1);
  if (places_[row] != 0) return rows_[places_[row] - 1].merge(counts);
  rows_.push_back(std::move(counts));
  places_[row] = rows_.size();
}

void CountTable::take_metrics(CountTable other) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!other.columns_[i].empty()) columns_[i] = std::move(other.columns_[i]);
  }
  zeros_.take_shape(other.zeros_);
  for (size_t row = 0; row < other.places_.size(); ++row) {
    if (other.places_[row] != 0) merge(row, std::move(other.rows_[other.places_[row] - 1]));
  }
}

uint64_t CountTable::at(size_t row, Metric metric, size_t level) const {
  const std::vector<Column>& levels = columns_[metric.index()];
  uint64_t value = level < levels.size() ? cell_of(levels[level], row) : 0;
  if (const CountRow* const own = zeros_.width(metric) > 0 ? stored(row) : nullptr)
    merge_value(metric, value, own->at(metric, level));
  return value;
}

void CountTable::merge_into(CountRow& sum, size_t row) const {
  for (const Metric metric : Metric::all()) {
    const std::vector<Column>& levels = columns_[metric.index()];
    if (levels.empty()) continue;
    sum.widen(metric->shape == MetricInfo::kPerLevel ? levels.size() : 0);
    sum.present_ |= uint64_t{1} << metric.index();
    for (size_t level = 0; level < levels.size(); ++level)
      merge_value(metric, sum.value_at(kRowLayout.place(metric, level)),
                  cell_of(levels[level], row));
  }
  sum.take_shape(zeros_);
  if (const CountRow* const own = stored(row)) sum.merge(*own);
}

CountRow CountTable::row(size_t row) const {
  CountRow values(columns_[Metric("misses").index()].size());
  merge_into(values, row);
  return values;
}

CountRow CountTable::total() const {
  CountRow sum = zeros_;
  for (const CountRow& row : rows_) sum.merge(row);
  for_each_column([&](Metric metric, size_t level, const Column& column) {
    uint64_t whole = 0;
    for (const uint64_t value : column) merge_value(metric, whole, value);
    sum.merge(metric, level, whole);
  });
  return sum;
}

std::vector<uint32_t> CountTable::busy_rows() const {
  std::vector<uint8_t> is_busy(places_.size());
  for (const Metric metric : std::array<Metric, 3>{"reads", "writes", "page_faults"}) {
    for (const Column& column : columns_[metric.index()]) {
      is_busy.resize(std::max(is_busy.size(), column.size()));
      for (size_t row = 0; row < column.size(); ++row) is_busy[row] |= column[row] > 0 ? 1 : 0;
    }
    for (size_t row = 0, end = zeros_.width(metric) * places_.size(); row < end; ++row)
      is_busy[row] |= at(row, metric) > 0 ? 1 : 0;
  }
  std::vector<uint32_t> busy;
  for (uint32_t row = 0; row < is_busy.size(); ++row) {
    if (is_busy[row] != 0) busy.push_back(row);
  }
  return busy;
}

CountTable CountTable::select(std::span<const uint32_t> rows) const {
  CountTable selected;
  for_each_column([&](Metric metric, size_t level, const Column& column) {
    Column kept(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) kept[i] = cell_of(column, rows[i]);
    selected.set(metric, level, std::move(kept));
  });
  selected.zeros_ = zeros_;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const CountRow* const own = stored(rows[i])) selected.merge(i, *own);
  }
  return selected;
}

void CountTable::merge(const CountTable& other, std::span<const uint32_t> rows) {
  other.for_each_column([&](Metric metric, size_t level, const Column& column) {
    if (level >= columns_[metric.index()].size()) set(metric, level, {});
    Column& sums = columns_[metric.index()][level];
    for (size_t i = 0; i < std::min(rows.size(), column.size()); ++i) {
      if (rows[i] >= sums.size()) sums.resize(rows[i] + size_t{1});
      merge_value(metric, sums[rows[i]], column[i]);
    }
  });
  zeros_.take_shape(other.zeros_);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const CountRow* const own = other.stored(i)) merge(rows[i], *own);
  }
}

void CountTable::merge_into_ancestors(std::span<const uint32_t> parents) {
  for (const Metric metric : Metric::all()) {
    for (Column& column : columns_[metric.index()]) {
      column.resize(parents.size());
      for (size_t row = parents.size(); row-- > 1;)
        merge_value(metric, column[parents[row]], column[row]);
    }
  }
  for (size_t row = parents.size(); row-- > 1;) {
    if (const CountRow* const own = stored(row)) merge(parents[row], *own);
  }
}

}  // namespace footfall
