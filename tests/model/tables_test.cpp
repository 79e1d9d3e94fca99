// The tables of counts and of losses.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/input.h"
#include "base/packing.h"
#include "base/text.h"
#include "model/count_table.h"
#include "model/losses.h"

namespace footfall::test {
namespace {

CountTable made_up_counts() {
  CountTable table;
  table.set("reads", 0, {0, 10, 20, 0});
  table.set("writes", 0, {0, 0, 1, 5});
  table.set("misses", 0, {0, 4, 6});
  table.set("misses", 1, {0, 1, 2, 3});
  return table;
}

TEST(CountTable, GroupsItsBusyRowsByAnyKey) {
  const CountTable table = made_up_counts();
  EXPECT_EQ(table.busy_rows(), (std::vector<uint32_t>{1, 2, 3}));
  const auto groups = table.group_by([](uint32_t row) { return row % 2; });
  const CountRow& odd = groups.at(1);
  EXPECT_EQ((std::array{odd.accesses(), odd.misses(0), odd.misses(1)}),
            (std::array<uint64_t, 3>{15, 4, 4}));
  EXPECT_EQ(odd.width("misses"), 2U);
  EXPECT_EQ(odd.width("tlb_misses"), 0U);
  EXPECT_EQ(table.total().misses_of_all_levels(), 16U);
}

TEST(CountTable, MergesEveryColumnAfterPacking) {
  CountTable all_metrics;
  for (const Metric metric : Metric::all()) all_metrics.set(metric, 0, {7, metric.index()});
  ByteWriter out;
  pack(out, all_metrics.select(std::array{1U}));
  const std::string bytes = out.take();
  ByteReader in(bytes);
  CountTable part;
  unpack(in, part);
  CountTable sum;
  for (int i = 0; i < 2; ++i) sum.merge(part, std::array{5U});
  for (const Metric metric : Metric::all())
    EXPECT_EQ(sum.at(5, metric), metric.index() * (metric->merge == MetricInfo::kSum ? 2 : 1))
        << metric->name;
}

TEST(CountTable, GivesATreesRowsToTheirAncestors) {
  CountTable table = made_up_counts();
  table.merge_into_ancestors(std::array{0U, 0U, 1U, 0U});
  EXPECT_EQ(table.row(0).accesses(), 36U);
  EXPECT_EQ(table.row(1).misses(0), 10U);
  EXPECT_EQ(table.row(3).accesses(), 5U);
}

TEST(CountTable, GivesTheSameCountsByRowAsByColumn) {
  const CountTable columns = made_up_counts();
  CountTable rows;
  for (const uint32_t row : {3, 1, 2}) rows.merge(row, columns.row(row));
  const auto all_of = [](CountTable table) {
    CountTable sum;
    sum.take_metrics(table.select(std::array{2U, 0U, 3U}));
    sum.merge(table, std::array{0U, 1U, 1U, 2U});
    table.merge_into_ancestors(std::array{0U, 0U, 1U, 0U});
    std::vector<uint64_t> values;
    for (const CountTable& one : {table, sum}) {
      for (const uint32_t row : one.busy_rows()) values.push_back(row);
      for (const CountRow& row : {one.row(0), one.row(1), one.row(2), one.row(9), one.total()})
        values.insert(values.end(), {row.accesses(), row.misses(1), row.width("misses")});
      values.push_back(one.at(1, "misses", 1));
    }
    return values;
  };
  EXPECT_EQ(all_of(rows), all_of(columns));
}

TEST(LossTable, IsTheOneInTheManual) {
  constexpr std::array kSeverities = {"detail", "regions", "filtered", "missing"};
  Input manual = open_file(DATA_FOLDER "/../../docs/reports.md");
  const std::string_view text = manual.peek(SIZE_MAX);
  std::vector<std::string> listed;
  for (const std::string_view line : split(text.substr(text.find("## Losses")), '\n')) {
    const std::vector<std::string_view> cells = split(line, '|');
    if (line.starts_with("| `") && cells.size() > 4)
      listed.push_back(fmt::format("{} {} {}", trim(cells[1]), trim(cells[2]), trim(cells[4])));
  }
  std::vector<std::string> known;
  known.reserve(kLossTable.size());
  for (const LossRow& row : kLossTable)
    known.push_back(fmt::format("`{}` {} {}", row.name,
                                kSeverities[static_cast<size_t>(row.severity)], row.advice));
  EXPECT_EQ(listed, known);
}

TEST(LossTable, TakesAnUnknownKindToMeanThatAccessesAreMissing) {
  EXPECT_EQ((Loss{"from-a-later-release", 1, ""}).severity(), Severity::kMissing);
  EXPECT_EQ((Loss{"guessed-format", 1, ""}).severity(), Severity::kDetail);
}

}  // namespace
}  // namespace footfall::test
