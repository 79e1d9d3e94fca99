#pragma once

#include "memory/findings/explanation.h"
#include "memory/objects/call_tree.h"

namespace footfall {

// Fills in `explanation.call_paths` and `explanation.calls`.
void explain_calls(const Catalog& catalog, const CallTree& tree, const CountTable& paths,
                   Explanation& explanation);

}  // namespace footfall
