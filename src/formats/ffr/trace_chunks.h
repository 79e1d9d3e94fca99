// The chunks of a hardware trace, which is kept as the kernel gave it.
#pragma once

#include <string_view>

#include "model/flow_choice.h"

namespace footfall::ffr {

struct TracePart {
  FlowChoice choice;  // what is still to be left out when it is decoded
  // Whole records, as perf writes them to a pipe. The first describe the second.
  std::string_view preamble;
  std::string_view records;
};

std::string coded_choice(const FlowChoice& choice);
// Throws BadData.
FlowChoice parse_choice(std::string_view bytes);

}  // namespace footfall::ffr
