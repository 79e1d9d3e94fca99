#pragma once

#include "metadata/machine_costs.h"

namespace footfall {

// Measures this machine's costs, in about five seconds. What it cannot measure keeps its default.
MachineCosts calibrate();

}  // namespace footfall
