#pragma once

#include "output/section.h"

namespace footfall {

// Prints a MemoryReport, with its Explanation and its regions if there are any.
extern const Section kMemorySection;

extern const Section kEstimateSection;

}  // namespace footfall
