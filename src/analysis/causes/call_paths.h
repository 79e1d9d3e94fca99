#pragma once

#include "analysis/causes/explanation.h"
#include "analysis/context/call_tree.h"

namespace footfall {

// Fills in the call paths and the calls. `path_misses` is CauseCounts'.
void explain_calls(const Catalog& catalog, const CallTree& tree,
                   const std::vector<uint64_t>& path_misses, size_t levels,
                   Explanation& explanation);

}  // namespace footfall
