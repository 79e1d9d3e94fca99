// The parts of the timeline's JSON on why a program waits, and on its processes.
#pragma once

#include "output/json_tree.h"
#include "timeline/report.h"

namespace footfall {

// Adds `summary`, `findings`, `waits`, `critical_path` and `processes`.
void add_waits_json(const TimelineReport& timeline, std::optional<size_t> top, Json& out);

// Null if the path is empty.
Json critical_path_json(const TimelineReport& timeline, const std::vector<Activity>& path,
                        std::optional<size_t> top);

// The stretch's start and thread, and its length under `length_key`. Null if it is empty.
Json stretch_json(const TimelineReport& timeline, const Stretch& stretch, const char* length_key);

}  // namespace footfall
