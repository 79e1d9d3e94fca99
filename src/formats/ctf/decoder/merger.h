// Merges the streams of any number of traces on one clock, with gaps where events were lost.
#pragma once

#include "formats/ctf/decoder/graph.h"
#include "formats/ctf/decoder/sender.h"

namespace footfall::ctf {

// Throws BadData at the first damage.
void merge(const Request& request, Streams& streams, Sender& sender);

}  // namespace footfall::ctf
