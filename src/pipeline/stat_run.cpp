#include "pipeline/stat_run.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/regions/repeats.h"
#include "base/text.h"
#include "capture/perf/region_file.h"
#include "capture/perf/run_counters.h"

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

void StatRun::watch_program() {
  constexpr int kMillisecondsToObey = 3000;
  while (true) {
    for (const Program::Interruption& interruption : program_.take_signals()) {
      if (interruption.signal == SIGTSTP) std::raise(SIGSTOP);
      is_interrupted_ |= interruption.signal != SIGTSTP;
    }
    pollfd readable{program_.signal_fd(), POLLIN, 0};
    if (program_.status() || ::poll(&readable, 1, is_interrupted_ ? kMillisecondsToObey : -1) == 0)
      return;
  }
}

Report StatRun::run() {
  std::vector<Counts> runs;
  std::vector<std::vector<RegionReport>> regions;
  Losses losses;
  while (runs.size() < request_.repeat && !is_interrupted_) {
    const RegionFile table(request_.events);
    RunCounters counters(request_.events);
    program_.adopt_orphans();
    program_.start(table.launch());
    watch_program();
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
