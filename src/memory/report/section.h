#pragma once

#include "output/section.h"

namespace footfall {

// It prints a MemoryReport, with its Explanation and its regions if there are any.
extern const Section kMemorySection;

// It prints an EstimateReport.
extern const Section kEstimateSection;

}  // namespace footfall
