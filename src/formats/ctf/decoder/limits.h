// Keeps a decoder that has gone wrong from harming the machine or holding up footfall.
#pragma once

#include <vector>

#include "formats/ctf/protocol.h"

namespace footfall::ctf {

// The process then dies with its parent, dumps no core, and may take only so much memory and time
// as these traces could need. It dies of SIGPROF if it takes that time without progress.
void limit_process(const std::vector<Source>& sources);

// Starts that time afresh.
void note_progress();

}  // namespace footfall::ctf
