#pragma once

#include "output/section.h"

namespace footfall {

extern const Section kProfileSection;

// Prints a std::vector<ExportAdvice>, which is the table of contents of an Instruments trace.
extern const Section kExportAdviceSection;

}  // namespace footfall
