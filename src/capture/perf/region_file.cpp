#include "capture/perf/region_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.h"
#include "capture/perf/as_count.h"
#include "runtime/linux/open_event.h"
#include "runtime/linux/region_table.h"

namespace footfall {

namespace {

using runtime::RegionRow;
using runtime::RegionTable;

constexpr size_t kMostRows = 1 << 17;

size_t table_bytes(size_t rows) { return sizeof(RegionTable) + rows * sizeof(RegionRow); }

void add_row(RegionRow& sum, const RegionRow& row) {
  sum.failed |= row.failed;
  sum.user_only |= row.user_only;
  sum.from_usage |= row.from_usage;
  sum.on_some_cores |= row.on_some_cores;
  sum.calls += row.calls;
  sum.unended += row.unended;
  sum.stray_ends += row.stray_ends;
  sum.elapsed_ns += row.elapsed_ns;
  for (size_t i = 0; i < runtime::kMaxEvents; ++i) sum.readings[i] += row.readings[i];
}

Count count_in(const RegionRow& sum, const RegionTable& table, const std::string& event, size_t i) {
  const auto has = [i](uint32_t bits) { return (bits >> i & 1) != 0; };
  if (i >= runtime::kMaxEvents) {
    return {event, 0, CountStatus::kUnavailable,
            fmt::format("regions count only the first {} events", runtime::kMaxEvents)};
  }
  if (has(sum.failed))
    return {event, 0, CountStatus::kUnavailable, std::string(table.problems[i].view())};
  Count count = as_count(event, runtime::settle(sum.readings[i], !has(sum.on_some_cores)));
  count.is_user_only = has(sum.user_only) && count.is_available();
  if (count.note.empty())
    count.note = count.is_user_only    ? runtime::kUserOnly
                 : has(sum.from_usage) ? runtime::kFromUsage
                                       : "";
  // The time is read between the system calls that read these clocks.
  if ((event == "task-clock" || event == "cpu-clock") && count.value / 21 > sum.elapsed_ns / 20) {
    count.is_inflated = true;
    count.note =
        "over 5% of it is the markers' own system calls, which the elapsed time leaves out";
  }
  return count;
}

}  // namespace

RegionFile::RegionFile(std::vector<std::string> events)
    : events_(std::move(events)),
      rows_(MemoryFile::room(sizeof(RegionTable), sizeof(RegionRow), kMostRows)),
      file_(runtime::kTableFileName, table_bytes(rows_)),
      table_(static_cast<RegionTable*>(file_.map(0, table_bytes(rows_)))) {
  table_->magic = runtime::kTableMagic;
  table_->room = rows_;
  const std::span counted(events_.data(), std::min(events_.size(), runtime::kMaxEvents));
  table_->events.assign(fmt::format("{}", fmt::join(counted, ",")));
}

Program::Launch RegionFile::launch() const { return file_.launch(runtime::kTableVariable); }

std::vector<RegionReport> RegionFile::read(Losses& losses) const {
  std::map<std::string, RegionRow> sums;
  for (const RegionRow& row :
       std::span(table_->rows(), std::min<uint64_t>(table_->rows_taken, rows_))) {
    if (row.is_named != 0) add_row(sums[std::string(row.name.view())], row);
  }
  std::vector<RegionReport> regions;
  for (const auto& [name, sum] : sums) {
    if (sum.stray_ends > 0)
      losses.add("unmatched-marker", describe_stray_end(name), sum.stray_ends);
    if (sum.unended > 0) {
      losses.add("unended-region",
                 "a call of the region " + excerpt(name) +
                     " is left out, since it or an earlier call had not ended when its thread or "
                     "the run ended",
                 sum.unended);
    }
    if (sum.calls == 0) continue;
    RegionReport& region = regions.emplace_back(RegionReport{name, sum.calls});
    region.counts.elapsed_ns = {"elapsed_ns", sum.elapsed_ns, CountStatus::kCounted};
    for (size_t i = 0; i < events_.size(); ++i)
      region.counts.events.push_back(count_in(sum, *table_, events_[i], i));
  }
  if (const uint64_t dropped = table_->dropped_markers; dropped > 0) {
    losses.add("unmatched-marker",
               table_->rows_taken >= rows_
                   ? "a marker was dropped, since there is room for only " + with_commas(rows_) +
                         " pairs of a thread and a region"
                   : "a marker was dropped, since a signal handler or the allocator had "
                     "interrupted an earlier one",
               dropped);
  }
  return regions;
}

}  // namespace footfall
