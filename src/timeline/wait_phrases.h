// The phrases from which sentences about waits are made.
#pragma once

#include "timeline/report.h"

namespace footfall {

// A time to three significant digits, such as "264 us".
std::string rough_time(uint64_t nanoseconds);

// A process's command on one line, without its program's folder.
std::string command_label(const TimelineProcess& process);

// The nearest few callers of a stack's own function, as "b < a"; empty if it has none.
std::string callers_label(const TimelineReport& timeline, uint32_t stack);

// Such as "sleeps in log_item (app.c:12)" or "runs in crunch".
std::string activity_phrase(const TimelineReport& timeline, const Activity& activity);

// The longest few activities with their shares, as "sleeps in a for 70% of the time or runs in b
// for 25%". Those with the same phrase are summed.
std::string activities_phrase(const TimelineReport& timeline, const std::vector<Activity>& all);

}  // namespace footfall
