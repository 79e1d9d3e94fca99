#pragma once

#include "output/section.h"
#include "timeline/report.h"

namespace footfall {

// The timeline's slices for the page, in at most 3 MB.
Json lanes_json(const TimelineReport& timeline);

}  // namespace footfall
