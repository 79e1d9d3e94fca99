#include "memory/report/bursts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "memory/core/epochs.h"

namespace footfall {

namespace {

double count_of(const CountRow& row, Metric metric, size_t level = 0) {
  return static_cast<double>(row.at(metric, level));
}

// Student's interval for the sum of so many groups, from their squared residuals.
double margin_of_sum(double squares, size_t groups) {
  // By the number of groups less 2.
  constexpr std::array kQuantiles = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36};
  static_assert(kQuantiles.size() + 1 == kBurstGroups.size());
  const auto count = static_cast<double>(groups);
  return kQuantiles[groups - 2] * std::sqrt(squares * count / (count - 1));
}

// For the chance of where the bursts fell. The share is a ratio estimator, and the groups of bursts
// are its independent samples.
double scatter_margin(const CountRow& row, const MemoryReport& memory) {
  double own = 0;
  double all = 0;
  size_t groups = 0;
  for (const Metric group : kBurstGroups) {
    own += count_of(row, group);
    all += count_of(memory.counts, group);
    groups += memory.counts.at(group) > 0 ? 1 : 0;
  }
  // The stall of contended writes is not dealt out. A row that has all of the stall has it in any
  // group.
  if (row.at("stall_ns") == memory.counts.at("stall_ns") && memory.bursts->count > 1) return 0;
  if (groups < 2) return 1;
  double squares = 0;
  for (const Metric group : kBurstGroups)
    squares += std::pow(count_of(row, group) - own / all * count_of(memory.counts, group), 2);
  return margin_of_sum(squares, groups) / all;
}

// The same for the whole stall. Each group stands for about the same part of the run.
double scatter_ns(const MemoryReport& memory) {
  if (memory.bursts->count < 2) return static_cast<double>(memory.time->whole_ns());
  size_t groups = 0;
  double all = 0;
  double squares = 0;
  for (const Metric group : kBurstGroups) {
    all += count_of(memory.counts, group);
    squares += std::pow(count_of(memory.counts, group), 2);
    groups += memory.counts.at(group) > 0 ? 1 : 0;
  }
  groups = std::clamp<uint64_t>(memory.bursts->count, groups, kBurstGroups.size());
  return margin_of_sum(std::max(squares - all * all / static_cast<double>(groups), 0.0), groups);
}

// For short phases that no burst has met, which the scatter cannot show. They might do nothing but
// stall, so they matter most in a program that stalls little.
double unseen_ns(const MemoryReport& memory) {
  constexpr double kUnseenBursts = 2;
  return kUnseenBursts * static_cast<double>(memory.time->whole_ns()) /
         static_cast<double>(std::max<uint64_t>(memory.bursts->count, 1));
}

double unseen_margin(double share, const MemoryReport& memory) {
  return std::sqrt(share) * unseen_ns(memory) /
         std::max(unseen_ns(memory) + count_of(memory.counts, "stall_ns"), 1.0);
}

// What the row's doubtful outcomes at that level would cost as misses.
double doubtful_ns(const CountRow& row, size_t level) {
  constexpr double kCostOfNextLevel = 4;
  constexpr double kFurtherCostOfMemory = 3;
  const auto cost_of = [&](size_t missed) {
    return std::pow(kCostOfNextLevel, missed) *
           (missed + 1 == row.levels() ? kFurtherCostOfMemory : 1);
  };
  double all = 0;
  for (size_t each = 0; each < row.levels(); ++each)
    all += count_of(row, "misses", each) * cost_of(each);
  return (count_of(row, "stall_ns") - count_of(row, "fault_stall_ns")) *
         count_of(row, "doubtful_outcomes", level) / kWholeDoubt * cost_of(level) /
         std::max(all, 1.0);
}

// For what the caches really held when the bursts began. The row's own doubtful stall and that of
// the other rows may each be there or not.
double history_margin(const CountRow& row, double share, const MemoryReport& memory) {
  double squares = 0;
  for (size_t level = 0; level < row.levels(); ++level) {
    const double own = doubtful_ns(row, level);
    const double others = std::max(doubtful_ns(memory.counts, level) - own, 0.0);
    const double whole = std::max(count_of(memory.counts, "stall_ns"), 1.0);
    squares += std::pow((1 - share) * own / (whole + own), 2) +
               std::pow(share * others / (whole + others), 2);
  }
  return std::sqrt(squares);
}

// For the weight of the page faults that the kernel's count has sampled, which rests on the
// program's speed. It is how far the share would move if they weighed half as much again.
double fault_margin(const CountRow& row, double share, const MemoryReport& memory) {
  const auto heavier = [](const CountRow& counts) {
    return count_of(counts, "stall_ns") + count_of(counts, "fault_stall_ns") / 2;
  };
  return heavier(row) / std::max(heavier(memory.counts), 1.0) - share;
}

}  // namespace

void keep_what_bursts_know(const Bursts& bursts, MemoryReport& memory) {
  memory.bursts = bursts;
  memory.reuse.clear();
  memory.miss_curve.clear();
  memory.working_set.clear();
  for (ThreadReport& thread : memory.threads) thread.working_set.clear();
}

std::string bursts_in_words(const Bursts& bursts) {
  return fmt::format(
      "This is a sample: {}. Counts and times are those of the bursts alone, and each share of the "
      "stall has its 95% margin.",
      bursts.count == 0 ? "its bursts hold an unknown share of the run's work"
                        : fmt::format("{} with about {:.2g}% of the run's work",
                                      counted(bursts.count, "burst"), 100 * bursts.share));
}

void add_stall_margin(MemoryReport& memory) {
  if (!memory.bursts || !memory.time) return;
  double margin = std::hypot(scatter_ns(memory), unseen_ns(memory),
                             count_of(memory.counts, "fault_stall_ns") / 2);
  for (size_t level = 0; level < memory.counts.levels(); ++level)
    margin = std::hypot(margin, doubtful_ns(memory.counts, level));
  memory.time->stall_margin = margin / std::max(count_of(memory.counts, "stall_ns"), 1.0);
}

// Less stall moves the share further than more stall does, if the share is high.
double time_share_margin(const TimeReport& time) {
  const auto stall = static_cast<double>(time.stall_ns);
  const double rest = static_cast<double>(time.whole_ns()) - stall;
  const auto share_with = [rest](double own) { return own / std::max(own + rest, 1.0); };
  const double factor = 1 + time.stall_margin;
  return std::max(share_with(std::max(stall, 1.0) * factor) - share_with(stall),
                  share_with(stall) - share_with(stall / factor));
}

std::optional<StallShare> stall_share(const CountRow& row, const MemoryReport& memory) {
  if (!memory.bursts || !memory.time || row.width("used_parts") == 0) return std::nullopt;
  const double share =
      count_of(row, "stall_ns") / std::max(count_of(memory.counts, "stall_ns"), 1.0);
  const double margin =
      std::hypot(std::hypot(scatter_margin(row, memory), unseen_margin(share, memory)),
                 history_margin(row, share, memory), fault_margin(row, share, memory));
  return StallShare{share, std::min(margin, 1.0)};
}

}  // namespace footfall
