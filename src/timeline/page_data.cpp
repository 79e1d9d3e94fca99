#include "timeline/page_data.h"

#include "output/json_tree.h"
#include "timeline/page_lanes.h"

namespace footfall {

void adapt_timeline_for_page(const Report& /*report*/, const PageLimits& limits, Json& root) {
  Json& timeline = root["timeline"];
  timeline.erase("marks");
  for (Json& cpu : timeline["cpus"]) cpu.erase("busy_over_time");
  for (const char* key : {"functions", "regions"}) {
    for (Json& row : timeline[key]) shorten(row["waits"], limits.nested_rows());
  }
}

Json timeline_page_attachment(const Report& report) {
  return {{"timeline", {{"lanes", lanes_json(report.get<TimelineReport>())}}}};
}

}  // namespace footfall
