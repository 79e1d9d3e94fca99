// Finds loops in the executed control flow, so no debug information is needed. A backward jump that
// closes no cycle is not a loop.
#pragma once

#include "branches/flow_code.h"

namespace footfall {

// Each loop is paired with the row of its function.
std::vector<std::pair<uint32_t, LoopFlow>> loops_in(const FlowCode& code, const Catalog& catalog);

}  // namespace footfall
