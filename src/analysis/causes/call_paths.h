#pragma once

#include "analysis/causes/cause_analysis.h"
#include "analysis/causes/explanation.h"
#include "analysis/context/call_tree.h"

namespace footfall {

// Fills in the call paths and the calls.
void explain_calls(const Catalog& catalog, const CallTree& tree, const CauseCounts& counts,
                   size_t levels, Explanation& explanation);

}  // namespace footfall
