#pragma once

#include "output/section.h"

namespace footfall {

// Prints a CounterReport. The text form also includes the regions.
extern const Section kCounterSection;

// The JSON of a std::vector<RegionReport>, whether its counts are real or simulated.
extern const Section kRegionSection;

}  // namespace footfall
