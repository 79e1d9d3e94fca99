#pragma once

#include "output/section.h"

namespace footfall {

extern const Section kBranchSection;

}  // namespace footfall
