#pragma once

#include "formats/pt/perf_trace.h"
#include "recorders/run.h"

namespace footfall {

// Where a hardware trace goes: a recording, simple-pt's files, both or neither.
class TraceFiles {
 public:
  TraceFiles(const RunRequest& request, const RunMetadata& metadata);

  void add(const ffr::TracePart& part);
  // `maps` are the lines of PREFIX.maps.
  RunOutcome finish(const RunMetadata& metadata, const std::string& maps, Losses& losses);

 private:
  std::optional<std::string> prefix_;
  Catalog catalog_;
  std::optional<RecordingFile> file_;
  Losses reading_losses_;
  pt::PerfTrace collector_{"the trace", reading_losses_};
  perf::Header header_;
};

// Records one program with Intel PT.
RunOutcome record_intel_pt(Run& run);

}  // namespace footfall
