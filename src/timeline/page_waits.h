// What the HTML page shows of a timeline's waits, critical paths and processes. web/src/waits.ts
// draws it.
#pragma once

#include "output/section.h"
#include "timeline/report.h"

namespace footfall {

// Where the timeline shows a stretch, or null. Times count from the first event, since a double,
// which is all that the page has, cannot hold the nanoseconds since 1970.
Json moment_json(const TimelineReport& timeline, const Stretch& stretch);

// A row for each phrase, such as "sleeps in log_item (app.c:12)", as in the text report.
Json phrased_activities_json(const TimelineReport& timeline, const std::vector<Activity>& all);

// `out` is the timeline of the JSON report, with every row.
void adapt_waits_for_page(const TimelineReport& timeline, Json& out);

// The flame graphs of blocked time and of wall time, each with at most `most` paths.
Json time_flames_json(const TimelineReport& timeline, size_t most);

}  // namespace footfall
