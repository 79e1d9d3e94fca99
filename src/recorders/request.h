#pragma once

#include "branches/options.h"
#include "capture/engine/program_isa.h"
#include "capture/perf/sampler.h"
#include "counters/options.h"
#include "formats/memsys/config.h"
#include "memory/options.h"
#include "output/report.h"
#include "selection/watch_plan.h"

namespace footfall {

enum class EngineChoice { kNative, kValgrind, kPt };

// What to run, and what to record of it. It has at most one of `counting`, `branches`, and
// `sampling` or `wants_timeline`; with none, the program's memory accesses are recorded.
struct RunRequest {
  std::vector<std::string> command;
  InputOptions input;  // Its selection, threads, warnings and progress apply.
  MemoryOptions memory;
  bool analyse = false;
  std::optional<std::string> recording;    // the path of a .ffr file to write
  std::optional<memsys::Config> profiler;  // asks for MemSysExplorer's files
  EnvironmentPolicy environment = EnvironmentPolicy::kMinimal;
  std::vector<std::string> search_paths;
  bool stop_at_limit = false;
  std::optional<std::string> build_dir;
  std::optional<EngineChoice> engine;  // If it is unset, the best that works here is used.
  std::optional<ProgramIsa> isa;
  WatchPlan watch;

  std::optional<CountingOptions> counting;
  std::optional<BranchRequest> branches;
  std::optional<SamplingOptions> sampling;
  bool wants_timeline = false;
  bool follows_all = false;  // the timeline is the whole machine's

  std::optional<pid_t> attach() const { return watch.attach; }
};

struct RunOutcome {
  Report report;
  bool failed = false;  // the recorder could not run the program, or the file not be written
  uint64_t recorded_accesses = 0;
  uint64_t recorded_samples = 0;
  uint64_t recorded_events = 0;
  uint64_t recorded_bytes = 0;
  std::vector<std::string> notes;  // on how it was recorded
};

Option environment_option(EnvironmentPolicy& policy);
// --stop-at-limit, --env, --build-dir and --search-path.
void add_program_options(OptionSet& options, RunRequest& request);

// --engine and --isa, and the options for when to watch. Intel PT is a choice only with
// `offers_pt`.
void add_engine_options(OptionSet& options, RunRequest& request, bool offers_pt);

// Of a run that is about to start.
RunMetadata metadata_of(const RunRequest& request);

}  // namespace footfall
