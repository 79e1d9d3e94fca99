#pragma once

#include "memory/objects/call_tree.h"
#include "memory/time/code_speeds.h"
#include "metadata/machine_costs.h"

namespace footfall {

// The nanoseconds that each function would take if nothing missed, without its callees.
using CodeTimes = std::map<FunctionId, uint64_t>;

// The nanoseconds of that much work in code that has not been sampled.
uint64_t usual_code_ns(const MachineCosts& costs, uint64_t work);

CodeTimes code_times(const MachineCosts& costs, const CallTree& tree, const CountTable& paths,
                     const FunctionSpeeds& speeds);

}  // namespace footfall
