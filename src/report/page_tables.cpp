#include "report/page_tables.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string_view>

namespace footfall {

namespace {

constexpr const char* kRowsLeftOut = "rows_left_out";

// These lists are curves and headings rather than tables, and the analyses bound their lengths.
constexpr auto kWholeLists = std::to_array<std::string_view>(
    {"caches", "costs", "counters", "heat_map", "histogram", "metrics", "miss_curve", "spread"});

// These lists are cut only to make room, and never by --top.
constexpr auto kListsBeyondTop =
    std::to_array<std::string_view>({"annotated", "cpus", "environment", "events", "fields",
                                     "losses", "per_rank", "sources", "what_if"});

// The page also sorts by these quotients.
constexpr auto kSortedRatios =
    std::to_array<std::pair<const char*, const char*>>({{"latency", "with_latency"},
                                                        {"latency", "hitm"},
                                                        {"total_ns", "timed_calls"},
                                                        {"trips", "entries"},
                                                        {"taken", "executions"}});

// For each number that rows have, by its path, every value above zero with the index of its row.
using NumberColumns = std::map<std::string, std::vector<std::pair<double, size_t>>>;

void collect_numbers(const Json& object, const std::string& prefix, size_t row,
                     NumberColumns& columns) {
  for (auto item = object.begin(); item != object.end(); ++item) {
    if (item->is_object()) {
      collect_numbers(*item, prefix + item.key() + ".", row, columns);
    } else if (item->is_number() && item->get<double>() > 0) {
      columns[prefix + item.key()].emplace_back(item->get<double>(), row);
    }
  }
}

// Each row's best place from 0, in the table's own order or in that of any number.
std::vector<size_t> best_places(const Json::array_t& rows) {
  NumberColumns columns;
  for (size_t i = 0; i < rows.size(); ++i) {
    collect_numbers(rows[i], "", i, columns);
    for (const auto& [above, below] : kSortedRatios) {
      if (!rows[i].contains(above) || rows[i].value(below, 0.0) == 0) continue;
      columns[std::string(above) + "/" + below].emplace_back(
          rows[i].value(above, 0.0) / rows[i].value(below, 0.0), i);
    }
  }
  // These name a thing or a moment, so their greatest values are of no interest.
  for (const char* key : {"line", "offset", "parent", "pid", "rank", "tid", "wait",
                          "longest.since_ns", "longest.tid"})
    columns.erase(key);
  std::vector<size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  for (auto& [path, values] : columns) {
    std::ranges::sort(values, {},
                      [](const auto& value) { return std::pair(-value.first, value.second); });
    for (size_t place = 0; place < values.size(); ++place)
      places[values[place].second] = std::min(places[values[place].second], place);
  }
  return places;
}

void add_numbers(const Json& row, Json& sums) {
  for (auto item = row.begin(); item != row.end(); ++item) {
    if (!item->is_object() && !item->is_number_integer()) continue;
    Json& sum = sums[item.key()];
    if (item->is_object()) {
      if (!sum.is_object()) sum = Json::object();
      add_numbers(*item, sum);
    } else {
      sum = (sum.is_number() ? sum.get<uint64_t>() : 0) + item->get<uint64_t>();
    }
  }
}

void keep_leading_rows(Json::array_t& rows, size_t most, size_t top) {
  const bool was_cut = rows.back().contains(kRowsLeftOut);
  if (rows.size() - (was_cut ? 1 : 0) <= std::min(most, top)) return;
  Json rest = {{kRowsLeftOut, 0}};
  if (was_cut) {
    rest = std::move(rows.back());
    rows.pop_back();
  }
  const std::vector<size_t> places = best_places(rows);
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t row) { return places[row]; });
  std::vector<bool> is_kept(rows.size());
  for (size_t i = 0; i < std::min(most, order.size()); ++i)
    is_kept[order[i]] = places[order[i]] < top;

  Json::array_t kept;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (is_kept[i]) {
      kept.push_back(std::move(rows[i]));
    } else {
      add_numbers(rows[i], rest);
    }
  }
  rest[kRowsLeftOut] = rest[kRowsLeftOut].get<size_t>() + rows.size() - kept.size();
  if (rest[kRowsLeftOut] != 0) kept.push_back(std::move(rest));
  rows = std::move(kept);
}

void cut_tables_in(Json& object, size_t most, size_t most_nested, size_t top) {
  for (auto item = object.begin(); item != object.end(); ++item) {
    if (!item->is_structured() || item->empty() || std::ranges::count(kWholeLists, item.key()) > 0)
      continue;
    if (item->is_object()) {
      cut_tables_in(*item, most, most_nested, top);
    } else if (item->front().is_object()) {
      const size_t own_top = std::ranges::count(kListsBeyondTop, item.key()) > 0 ? SIZE_MAX : top;
      keep_leading_rows(item->get_ref<Json::array_t&>(), most, own_top);
      for (Json& row : *item) cut_tables_in(row, most_nested, most_nested, own_top);
    }
  }
}

}  // namespace

void cut_tables(Json& data, const PageLimits& limits, size_t top) {
  cut_tables_in(data, limits.rows, limits.nested_rows(), top);
}

}  // namespace footfall
