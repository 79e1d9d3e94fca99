// What gem5's util/decode_packet_trace.py makes of a packet trace:
// `[requestor,]command,address,size,[flags,]tick[,pc]`. All numbers are decimal, and the command is
// r, w, or u for any other.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::gem5 {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::gem5
