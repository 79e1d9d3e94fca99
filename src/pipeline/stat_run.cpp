#include "pipeline/stat_run.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include <array>
#include "analysis/regions/repeats.h"
#include "base/text.h"
#include "capture/perf/region_file.h"
#include "capture/perf/run_counters.h"
#include "pipeline/exit_statuses.h"

namespace footfall {

namespace {

constexpr const char* kUsualStatEvents =
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"
    "branch-misses,cache-references,cache-misses";

}  // namespace

void StatRequest::add_events(std::string_view list) {
  const std::vector<std::string> names = split_events(list);
  if (names.empty()) throw UsageError("--event: no event is named");
  for (const std::string& name : names) {
    if (std::ranges::count(name, '/') % 2 != 0)
      throw UsageError("--event: " + excerpt(name) + " lacks its closing slash, as in msr/tsc/");
    if (std::ranges::count(events, name) == 0) events.push_back(name);
  }
}

StatRun::StatRun(StatRequest request)
    : request_(std::move(request)),
      metadata_(metadata_of_run(request_.command, environ, request_.environment)),
      program_(request_.command) {
  if (request_.events.empty()) request_.add_events(kUsualStatEvents);
}

void StatRun::watch_program(ChildWatcher& children) {
  constexpr auto kTimeToObey = std::chrono::seconds(3);
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    for (const Program::Interruption& interruption : program_.take_signals()) {
      if (interruption.signal == SIGTSTP) std::raise(SIGSTOP);
      is_interrupted_ |= interruption.signal != SIGTSTP;
    }
    children.drain();
    std::vector<pollfd> readable = {{program_.signal_fd(), POLLIN, 0}};
    for (const int fd : children.descriptors()) readable.push_back({fd, POLLIN, 0});
    if (is_interrupted_ && !deadline) deadline = std::chrono::steady_clock::now() + kTimeToObey;
    if (program_.status() || (deadline && std::chrono::steady_clock::now() > *deadline)) return;
    ::poll(readable.data(), readable.size(), deadline ? 100 : -1);
  }
}

Report StatRun::run() {
  std::vector<Counts> runs;
  std::vector<std::vector<RegionReport>> regions;
  Losses losses;
  ptrdiff_t most_failures = -1;
  while (runs.size() < request_.repeat && !is_interrupted_) {
    const RegionFile table(request_.events);
    RunCounters counters(request_.events);
    program_.adopt_orphans();
    ChildWatcher children;
    Program::Launch launch = table.launch();
    launch.on_fork = [&] { children.watch_program(program_.pid()); };
    program_.start(std::move(launch));
    watch_program(children);
    // A run that went another way would spoil the mean.
    if (!runs.empty() && is_interrupted_) break;
    if (!runs.empty() && program_.status() != metadata_.exit_status) {
      losses.add("unlike-run", fmt::format("run {} ended with status {}, unlike the first; it is "
                                           "left out, and no more were made",
                                           runs.size() + 1, program_.status().value_or(0)));
      break;
    }
    metadata_.exit_status = program_.status();
    runs.push_back(counters.read(program_));
    regions.push_back(table.read(losses));
    // Of several runs, the one in which most processes failed stands for all.
    if (const auto processes = children.finish(program_.status())) {
      const auto failures = std::ranges::count_if(
          *processes, [](const EndedProcess& one) { return one.exit_status.value_or(0) != 0; });
      if (failures > most_failures) metadata_.exits = group_exits(*processes);
      most_failures = std::max(most_failures, failures);
    }
    if (const size_t orphans = program_.orphans(); orphans > 0) {
      losses.add("still-running", "a process outlived the program, and is counted only up to then",
                 orphans);
    }
  }
  if (is_interrupted_) losses.add("interrupted", "the run was cut short by a signal");
  Report report{metadata_, {}, losses.list()};
  report.runs = runs.size();
  report.counters = mean_of(runs);
  report.regions = mean_of(regions);
  return report;
}

}  // namespace footfall
