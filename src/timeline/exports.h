// A timeline's slices in other viewers' formats.
#pragma once

#include "base/output.h"
#include "timeline/report.h"

namespace footfall {

// The JSON of Chrome's trace events.
void write_chrome(const TimelineReport& timeline, OutputFile& file);

// Perfetto's own protobuf, with the scheduler's events as ftrace's. Throws if there are several
// hosts.
void write_perfetto(const TimelineReport& timeline, OutputFile& file);

}  // namespace footfall
