#pragma once

#include "output/section.h"

namespace footfall {

// It prints a ProfileReport.
extern const Section kProfileSection;

// It prints a std::vector<ExportAdvice>, for the table of contents of an Instruments trace.
extern const Section kExportAdviceSection;

}  // namespace footfall
