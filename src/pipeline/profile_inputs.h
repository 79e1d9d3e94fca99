// The inputs that hold samples, but for recordings: perf's and xctrace's.
#pragma once

#include "formats/perf/scheduling.h"
#include "formats/pt/trace.h"
#include "formats/xctrace/importer.h"
#include "metadata/run_metadata.h"
#include "pipeline/options.h"

namespace footfall {

struct PerfDestination {
  SampleSink* samples;  // null if they are not wanted
  perf::BeginTimeline timeline;
  // Called last, if the file has one. Without it the trace is left unread.
  std::function<void(pt::Trace&)> hardware_trace;
};

// Gives what the file says of its run.
RunMetadata read_perf_data(Input& input, std::span<Input> side_files, const BinaryPlaces& places,
                           SampleCatalog& catalog, const PerfDestination& destination,
                           Losses& losses);

// Its `data` file first; or nothing, unless perf wrote the folder.
std::vector<std::string> perf_files_in(const std::string& folder);

// Throws an Error that says how to export its tables, if it is an Instruments bundle.
void refuse_bundle(const std::string& folder);

}  // namespace footfall
