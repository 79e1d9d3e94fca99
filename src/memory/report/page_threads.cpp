#include "memory/report/page_threads.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "memory/core/window_series.h"
#include "memory/objects/object_tracker.h"
#include "output/json_tree.h"

namespace footfall {

namespace {

constexpr uint64_t kLeastDrawnWindow = 256;
constexpr size_t kFewestWindowSizes = 8;
constexpr size_t kFewestSteps = 16;

// A short thread keeps its small windows too.
std::span<const WorkingSetSeries> drawn_series(const ThreadReport& thread) {
  std::span<const WorkingSetSeries> all = thread.working_set;
  while (all.size() > kFewestWindowSizes && all[0].window_accesses < kLeastDrawnWindow)
    all = all.subspan(1);
  return all;
}

size_t points_of(const ThreadReport& thread, size_t most_steps) {
  constexpr size_t kPointsForKeys = 10;
  size_t points = 0;
  for (const WorkingSetSeries& series : drawn_series(thread)) {
    const size_t steps = std::min(series.exact.buckets.size(), most_steps);
    points += kPointsForKeys + (steps == series.exact.windows ? steps : 3 * steps);
  }
  return points;
}

Json steps_json(const WorkingSetSeries& series, size_t most_steps) {
  WindowSeries steps = series.exact;
  coarsen(steps, most_steps);
  Json means = Json::array();
  for (size_t i = 0; i < steps.buckets.size(); ++i)
    means.push_back((steps.buckets[i].sum + steps.windows_in(i) / 2) / steps.windows_in(i));
  Json out = {{"window", series.window_accesses},
              {"windows_per_step", steps.windows_per_bucket},
              {"mean", std::move(means)}};
  if (steps.windows_per_bucket == 1) return out;
  out["min"] = list(steps.buckets, [](const WindowBucket& bucket) { return bucket.min; });
  out["max"] = list(steps.buckets, [](const WindowBucket& bucket) { return bucket.max; });
  return out;
}

}  // namespace

std::string page_thread_name(const MemoryReport& memory, size_t row) {
  const ThreadReport& thread = memory.threads[row];
  std::string name = thread.summed_threads > 0 ? counted(thread.summed_threads, "other thread")
                     : thread.start_number     ? numbered_thread_name(*thread.start_number)
                                               : fmt::format("tid {}", thread.tid);
  if (memory.processes.size() < 2) return name;
  return fmt::format("{} of {} {}", name,
                     thread.program.empty() ? "process" : base_name(thread.program), thread.pid);
}

Json working_sets_json(const MemoryReport& memory, size_t most_points) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < memory.threads.size(); ++row) {
    if (!memory.threads[row].working_set.empty()) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater<>(),
                           [&](size_t row) { return memory.threads[row].totals.accesses(); });
  const auto all_points = [&](size_t most_steps) {
    size_t points = 0;
    for (const size_t row : rows) points += points_of(memory.threads[row], most_steps);
    return points;
  };
  size_t steps = kMaxSeriesBuckets;
  while (steps > kFewestSteps && all_points(steps) > most_points) steps /= 2;

  Json threads = Json::array();
  for (size_t points = 0; const size_t row : rows) {
    const ThreadReport& thread = memory.threads[row];
    points += points_of(thread, steps);
    if (points > most_points && !threads.empty()) break;
    threads.push_back({{"name", page_thread_name(memory, row)},
                       {"row", row},
                       {"tid", thread.tid},
                       {"accesses", thread.totals.accesses()},
                       {"footprint_lines", thread.totals.footprint_lines},
                       {"series", list(drawn_series(thread), [&](const WorkingSetSeries& series) {
                          return steps_json(series, steps);
                        })}});
  }
  return threads;
}

}  // namespace footfall
