#include "report/ranks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace footfall {

namespace {

constexpr size_t kRangesNamed = 8;

// "rank 3", or "ranks 0-2, 7". The ranges are in order, and include their ends.
std::string name_ranges(const std::vector<std::pair<uint32_t, uint32_t>>& ranges) {
  std::vector<std::string> words;
  for (const auto& [first, last] : ranges) {
    if (words.size() == kRangesNamed)
      return fmt::format("ranks {} and more", fmt::join(words, ", "));
    words.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].second;
  return fmt::format("{} {}", is_one ? "rank" : "ranks", fmt::join(words, ", "));
}

std::string name_ranks(const std::set<uint32_t>& ranks) {
  std::vector<std::pair<uint32_t, uint32_t>> ranges;
  for (const uint32_t rank : ranks) {
    if (ranges.empty() || ranges.back().second + 1 != rank) ranges.emplace_back(rank, rank);
    ranges.back().second = rank;
  }
  return name_ranges(ranges);
}

// Returns whether the rows cover more than one rank.
bool sort_by_rank(std::vector<RankRow>& rows) {
  std::ranges::stable_sort(rows, {}, &RankRow::rank);
  return !rows.empty() && rows.front().rank != rows.back().rank;
}

RankSpread spread_among(const std::vector<RankRow>& rows, const std::string& name) {
  RankSpread spread{name};
  std::vector<uint64_t> values;
  for (const RankRow& row : rows) spread.total += values.emplace_back(row.count(name));
  spread.min_rank = rows[std::ranges::min_element(values) - values.begin()].rank;
  spread.max_rank = rows[std::ranges::max_element(values) - values.begin()].rank;
  std::ranges::sort(values);
  spread.min = values.front();
  spread.max = values.back();
  spread.median = (static_cast<double>(values[(values.size() - 1) / 2]) +
                   static_cast<double>(values[values.size() / 2])) /
                  2;
  spread.mean = static_cast<double>(spread.total) / static_cast<double>(values.size());
  return spread;
}

}  // namespace

uint64_t RankRow::count(const std::string& name) const {
  const auto found = std::ranges::find(counts, name, &decltype(counts)::value_type::first);
  return found != counts.end() ? found->second : 0;
}

void RankRow::add(const std::string& name, uint64_t more) {
  const auto found = std::ranges::find(counts, name, &decltype(counts)::value_type::first);
  (found != counts.end() ? *found : counts.emplace_back(name, 0)).second += more;
}

std::vector<Loss> rank_losses(std::vector<RankRow> rows, size_t inputs) {
  if (!sort_by_rank(rows)) return {};
  std::vector<std::pair<uint32_t, uint32_t>> missing;
  std::set<uint32_t> repeated;
  std::set<uint32_t> from_other_jobs;
  std::map<int, std::set<uint32_t>> failed;  // by status
  const RankRow& first = rows.front();
  uint64_t next = 0;
  for (const RankRow& row : rows) {
    if (row.rank > next) missing.emplace_back(next, row.rank - 1);
    if (row.rank < next) repeated.insert(row.rank);
    if (row.job != first.job || row.job_size != first.job_size) from_other_jobs.insert(row.rank);
    if (const int status = row.exit_status.value_or(0)) failed[status].insert(row.rank);
    next = row.rank + uint64_t{1};
  }
  if (const uint32_t size = first.job_size.value_or(0); size > next)
    missing.emplace_back(next, size - 1);

  Losses faults;
  if (!missing.empty())
    faults.add("missing-rank", "there is no input for " + name_ranges(missing) +
                                   ", so the totals are not the whole job's");
  if (!from_other_jobs.empty())
    faults.add("mixed-jobs", "the input for " + name_ranks(from_other_jobs) +
                                 " is from another job than " + first.file +
                                 "; are there files of an earlier one?");
  if (!repeated.empty())
    faults.add("mixed-jobs", "there are several inputs for " + name_ranks(repeated));
  if (inputs > rows.size())
    faults.add("mixed-jobs", "the totals also include " + counted(inputs - rows.size(), "input") +
                                 " with no rank");
  for (const auto& [status, ranks] : failed)
    faults.add("failed-rank",
               fmt::format("the program ended with status {} in {}", status, name_ranks(ranks)));
  return faults.list();
}

std::optional<RankReport> compare_ranks(std::vector<RankRow> rows) {
  if (!sort_by_rank(rows)) return std::nullopt;
  RankReport report;
  for (const RankRow& row : rows) {
    for (const auto& [name, value] : row.counts) {
      if (std::ranges::count(report.spread, name, &RankSpread::name) == 0)
        report.spread.push_back(spread_among(rows, name));
    }
  }
  report.rows = std::move(rows);
  return report;
}

}  // namespace footfall
