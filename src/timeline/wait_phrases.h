// The phrases from which sentences about waits are made.
#pragma once

#include "timeline/report.h"

namespace footfall {

// Such as "sleeps in log_item (app.c:12)" or "runs in crunch".
std::string activity_phrase(const TimelineReport& timeline, const Activity& activity);

// The longest few activities with their shares, as "sleeps in a (70%) or runs in b (25%)". Those
// with the same phrase are summed.
std::string activities_phrase(const TimelineReport& timeline, const std::vector<Activity>& all);

}  // namespace footfall
