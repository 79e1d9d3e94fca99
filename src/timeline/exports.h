// A timeline's slices in other viewers' formats.
#pragma once

#include "base/output.h"
#include "timeline/report.h"

namespace footfall {

// Writes Chrome's trace-event JSON.
void write_chrome(const TimelineReport& timeline, OutputFile& file);

// Writes Perfetto's protobuf, with scheduling as ftrace events. Throws if there are several hosts.
void write_perfetto(const TimelineReport& timeline, OutputFile& file);

}  // namespace footfall
