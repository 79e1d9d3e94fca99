#include "memory/report/bursts.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace footfall {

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

// The share is a ratio estimator, and the groups of bursts are its independent samples.
std::optional<StallShare> stall_share(const CountRow& row, const MemoryReport& memory) {
  // Student's t, by the number of samples less 2.
  constexpr std::array kQuantiles = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36};
  static_assert(kQuantiles.size() + 1 == kBurstGroups.size());
  if (!memory.bursts || !memory.time || row.width("used_parts") == 0) return std::nullopt;
  const auto number = [](const CountRow& of, Metric metric) {
    return static_cast<double>(of.at(metric));
  };
  double own = 0;
  double all = 0;
  size_t groups = 0;
  for (const Metric group : kBurstGroups) {
    own += number(row, group);
    all += number(memory.counts, group);
    groups += memory.counts.at(group) > 0 ? 1 : 0;
  }
  StallShare result{number(row, "stall_ns") / std::max(number(memory.counts, "stall_ns"), 1.0)};
  // The stall of contended writes is not dealt out. A row that has all of the stall has it in any
  // group.
  if (result.share == 1 && memory.bursts->count > 1) return StallShare{1, 0};
  if (groups < 2) return result;
  double squares = 0;
  for (const Metric group : kBurstGroups)
    squares += std::pow(number(row, group) - own / all * number(memory.counts, group), 2);
  const auto count = static_cast<double>(groups);
  result.margin =
      std::min(kQuantiles[groups - 2] * std::sqrt(squares * count / (count - 1)) / all, 1.0);
  return result;
}

}  // namespace footfall
