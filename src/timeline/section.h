#pragma once

#include "output/section.h"

namespace footfall {

// It prints a TimelineReport.
extern const Section kTimelineSection;

}  // namespace footfall
