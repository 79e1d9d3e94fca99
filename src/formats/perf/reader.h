// perf.data, as perf has written it since Linux 3.0: a file or a pipe, in either byte order.
#pragma once

#include <span>

#include "base/input.h"
#include "formats/perf/scheduling.h"
#include "model/losses.h"

namespace footfall::perf {

// The types of perf's own records, beside the kernel's.
enum ToolRecord : uint32_t {
  kAttributes = 64,
  kTracingData = 66,
  kBuildId = 67,
  kFinishedRound = 68,
  kAuxtraceInfo = 70,
  kAuxtrace = 71,
  kThreadMap = 73,
  kEventUpdate = 78,
  kFeature = 80,
  kCompressed = 81,
  kAlignedCompressed = 83,
  kBeyondAllKinds = 256,
};

bool is_perf_data(std::string_view head);

// Fills in `header` as it goes; what a sample needs is there before the sample. `side_files` are
// the data.N beside the file of a folder. Throws if there is no event.
void read(Input& input, std::span<Input> side_files, Header& header, RecordSink& sink,
          Losses& losses, const BeginTimeline& timeline = {}, TraceSink* trace = nullptr);

}  // namespace footfall::perf
