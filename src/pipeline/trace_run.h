// Recording with Intel PT: of one program, or of the machine by a process that stays behind.
#pragma once

#include "formats/ffr/writer.h"
#include "pipeline/live_run.h"

namespace footfall {

// Where a hardware trace goes: a recording, simple-pt's files, both or neither.
class TraceFiles {
 public:
  TraceFiles(const RunRequest& request, RunMetadata metadata);

  void add(const ffr::TracePart& part);
  // `maps` are the lines of PREFIX.maps.
  RunOutcome finish(std::optional<int> exit_status, const std::string& maps, Losses& losses);

 private:
  std::optional<std::string> prefix_;
  RunMetadata metadata_;
  Descriptor file_;
  Catalog catalog_;
  std::optional<ffr::Writer> writer_;
  Losses reading_losses_;
  pt::PerfTrace collector_{"the trace", reading_losses_};
  perf::Header header_;
};

// What the decoder must still leave out, once the processor has done its part.
FlowChoice left_to_decoder(FlowChoice choice);

// A process makes at most one of these, before any thread: see Program.
class TraceRun {
 public:
  // Throws LaunchError if there is no such program.
  TraceRun(RunRequest request, BranchRequest branches)
      : request_(std::move(request)), branches_(std::move(branches)), program_(request_.command) {}

  RunOutcome run();

  // The status to exit with. An interrupted program that has not ended is waited for.
  int wait_for_program() { return program_.pid() > 0 ? program_.wait() : 0; }

 private:
  RunRequest request_;
  BranchRequest branches_;
  Program program_;
};

}  // namespace footfall
