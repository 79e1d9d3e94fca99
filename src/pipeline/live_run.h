#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/launch/program.h"
#include "capture/pt/pmu.h"
#include "formats/memsys/config.h"
#include "metadata/environment.h"
#include "pipeline/options.h"
#include "render/report.h"

namespace footfall {

// For a branch trace.
struct BranchRequest {
  FlowChoice choice;
  pt::RecordOptions hardware;
  std::optional<std::string> prefix;  // of simple-pt's files
  bool traces_msrs = false;
  bool prints_registers = false;
  std::vector<std::string> words;  // the options that made the choice
};

struct RunRequest {
  std::vector<std::string> command;
  AnalysisOptions analysis;
  bool analyse = false;
  std::optional<std::string> recording;    // the path of a .ffr file to write
  std::optional<memsys::Config> profiler;  // asks for MemSysExplorer's files
  EnvironmentPolicy environment = EnvironmentPolicy::kMinimal;
  std::vector<std::string> search_paths;
  bool stop_at_limit = false;
  std::optional<std::string> build_dir;
  std::optional<BranchRequest> branches;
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

namespace ffr {
class Writer;
}

// Of a run that is about to start.
RunMetadata metadata_of(const RunRequest& request);
std::string msr_trace_path(const RunRequest& request);
// Ends the file, and says in `losses` and `outcome` how that went.
void conclude_recording(ffr::Writer& writer, const RunMetadata& metadata, Losses& losses,
                        RunOutcome& outcome);

// Runs a program, analysing or recording it or both. A process makes at most one of these, before
// any thread: see Program.
class LiveRun {
 public:
  // Throws LaunchError if there is no such program.
  explicit LiveRun(RunRequest request);

  RunOutcome run();

  // The status to exit with. An interrupted program that has not ended is waited for.
  int wait_for_program();

 private:
  RunRequest request_;
  RunMetadata metadata_;
  Program program_;
};

}  // namespace footfall
