#include "memory/report/bursts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace footfall {

namespace {

double count_of(const CountRow& row, Metric metric, size_t level = 0) {
  return static_cast<double>(row.at(metric, level));
}

// For the chance of where the bursts fell. The share is a ratio estimator, and the groups of bursts
// are its independent samples.
double scatter_margin(const CountRow& row, const MemoryReport& memory) {
  // Student's t, by the number of samples less 2.
  constexpr std::array kQuantiles = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36};
  static_assert(kQuantiles.size() + 1 == kBurstGroups.size());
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
  const auto count = static_cast<double>(groups);
  return kQuantiles[groups - 2] * std::sqrt(squares * count / (count - 1)) / all;
}

// For short phases that no burst has met, which the scatter cannot show. They might do nothing but
// stall, so they matter most in a program that stalls little.
double unseen_margin(double share, const MemoryReport& memory) {
  constexpr double kUnseenBursts = 2;
  const double unseen_ns = kUnseenBursts * static_cast<double>(memory.time->whole_ns()) /
                           static_cast<double>(std::max<uint64_t>(memory.bursts->count, 1));
  return std::sqrt(share) * unseen_ns /
         std::max(unseen_ns + count_of(memory.counts, "stall_ns"), 1.0);
}

// The stall of misses on lines that footfall has never seen, apart from page faults.
double unclassified_ns(const CountRow& row) {
  if (row.levels() == 0) return 0;
  const size_t level = std::max<size_t>(row.levels(), 2) - 2;
  return (count_of(row, "stall_ns") - count_of(row, "fault_stall_ns")) *
         count_of(row, "unclassified_misses", level) /
         std::max(count_of(row, "misses", level), 1.0);
}

// For what the caches really held when the bursts began. It is how far the share would move if half
// of the unclassified misses had been hits.
double history_margin(const CountRow& row, double share, const MemoryReport& memory) {
  const double whole = count_of(memory.counts, "stall_ns") - unclassified_ns(memory.counts) / 2;
  return (count_of(row, "stall_ns") - unclassified_ns(row) / 2) / std::max(whole, 1.0) - share;
}

// The part of the stall that comes from going beyond the last cache.
double last_miss_ns(const CountRow& row) {
  constexpr double kCostOfNextLevel = 5;
  double all = 0;
  double last = 0;
  for (size_t level = 0; level < row.levels(); ++level)
    all += last = count_of(row, "misses", level) * std::pow(kCostOfNextLevel, level);
  return (count_of(row, "stall_ns") - count_of(row, "fault_stall_ns")) * last / std::max(all, 1.0);
}

// No warm-up fills the last cache, which really holds what the gap has lately used. This is how far
// the share would move if nine in ten of its misses had been hits.
double last_cache_margin(const CountRow& row, double share, const MemoryReport& memory) {
  constexpr double kDoubtfulMisses = 0.9;
  const auto lighter = [](const CountRow& counts) {
    return count_of(counts, "stall_ns") - kDoubtfulMisses * last_miss_ns(counts);
  };
  return lighter(row) / std::max(lighter(memory.counts), 1.0) - share;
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

std::optional<StallShare> stall_share(const CountRow& row, const MemoryReport& memory) {
  if (!memory.bursts || !memory.time || row.width("used_parts") == 0) return std::nullopt;
  const double share =
      count_of(row, "stall_ns") / std::max(count_of(memory.counts, "stall_ns"), 1.0);
  const double margin =
      std::hypot(std::hypot(scatter_margin(row, memory), unseen_margin(share, memory),
                            last_cache_margin(row, share, memory)),
                 history_margin(row, share, memory), fault_margin(row, share, memory));
  return StallShare{share, std::min(margin, 1.0)};
}

}  // namespace footfall
