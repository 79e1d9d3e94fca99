// CTF, from LTTng or perf: any number of traces, merged on one clock. CTF 2 needs
// libbabeltrace2 2.1.
#pragma once

#include "formats/ctf/files.h"
#include "model/timeline.h"

namespace footfall::ctf {

// Added to the times of the traces whose names start with a path.
using ClockOffsets = std::vector<std::pair<std::string, int64_t>>;

// Damage is a loss and a gap in the timeline, unless no event at all can be read: then it throws.
void read(std::vector<Trace> traces, const ClockOffsets& offsets, TimelineSink& sink,
          Losses& losses);

}  // namespace footfall::ctf
