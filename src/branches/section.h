#pragma once

#include "output/section.h"

namespace footfall {

// It prints a BranchReport.
extern const Section kBranchSection;

}  // namespace footfall
