// Finds loops in the flow that was seen, so they need no debug information, and a jump backwards
// that closes no cycle is none.
#pragma once

#include "branches/flow_code.h"

namespace footfall {

// Each with the row of its function.
std::vector<std::pair<uint32_t, LoopFlow>> loops_in(const FlowCode& code, const Catalog& catalog);

}  // namespace footfall
