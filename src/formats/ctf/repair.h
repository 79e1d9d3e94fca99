// Finds the damaged packets of a trace, by trying ever smaller parts of its files on the decoder.
#pragma once

#include <string>

#include "formats/ctf/files.h"
#include "formats/ctf/protocol.h"

namespace footfall::ctf {

// Returns the trace's own folder if it is sound, and otherwise a copy without the damaged packets.
// Notes in `source` where they were. Throws UnknownFormat if the metadata cannot be read.
std::string repair(const Trace& trace, Copies& copies, Source& source, Losses& losses);

}  // namespace footfall::ctf
