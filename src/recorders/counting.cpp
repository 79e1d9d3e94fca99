#include "recorders/counting.h"

#include <fmt/format.h>
#include <algorithm>
#include "capture/perf/region_file.h"
#include "capture/perf/run_counters.h"
#include "counters/repeats.h"

namespace footfall {

RunOutcome count_events(Run& run) {
  constexpr int kPollMilliseconds = 20;  // where no signal will tell of the end
  const WatchPlan& plan = run.request.watch;
  CountingOptions options = run.request.counting.value_or(CountingOptions{});
  if (options.events.empty()) {
    options.events = split_events(
        "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"
        "branch-misses,cache-references,cache-misses");
  }
  std::vector<Counts> runs;
  std::vector<std::vector<RegionReport>> regions;
  ptrdiff_t most_failures = -1;
  Program& program = run.program;
  while (runs.size() < options.repeat && !program.is_interrupted()) {
    const RegionFile table(options.events);
    RunCounters counters(options.events, plan.attach);
    if (!run.request.command.empty()) run.start(plan.attach ? Program::Launch{} : table.launch());
    const auto wait_for = [&](std::optional<std::chrono::nanoseconds> length) {
      run.set_deadline(length);
      while (run.goes_on())
        run.wait(program.is_interrupted() || plan.attach ? kPollMilliseconds : -1);
    };
    if (plan.delay) {
      wait_for(plan.delay);
      if (!run.is_past_deadline())
        run.request.input.warn("the program ended before --delay had passed");
      counters.restart();
    }
    wait_for(plan.duration);

    // A run that went another way would spoil the mean.
    if (!runs.empty() && program.is_interrupted()) break;
    if (!runs.empty() && program.status() != run.metadata.exit_status) {
      run.losses.add("unlike-run",
                     fmt::format("run {} ended with status {}, unlike the first; it is "
                                 "left out, and no more were made",
                                 runs.size() + 1, program.status().value_or(0)));
      break;
    }
    runs.push_back(counters.read(program));
    regions.push_back(table.read(run.losses));
    if (!plan.words.empty() && !std::exchange(regions.back(), {}).empty())
      run.losses.add_once("unwatched-regions",
                          "the program's regions are left out, since they count for the whole run");
    // Of several runs, the one in which most processes failed stands for all.
    if (const auto processes = run.end("counted")) {
      const auto failures = std::ranges::count_if(
          *processes, [](const EndedProcess& one) { return one.exit_status.value_or(0) != 0; });
      if (failures > most_failures) run.metadata.exits = group_exits(*processes);
      most_failures = std::max(most_failures, failures);
    }
  }
  run.note_interruption();
  RunOutcome outcome;
  outcome.report.add(CounterReport{mean_of(runs), runs.size()});
  outcome.report.add(mean_of(regions));
  return outcome;
}

}  // namespace footfall
