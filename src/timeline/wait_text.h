// The parts of the text report on why a program waits, and on its processes.
#pragma once

#include "output/text_layout.h"
#include "timeline/report.h"

namespace footfall {

// Each is empty if there is nothing to say.
std::string timeline_findings_text(const TimelineReport& timeline, const TextStyle& style);
std::string longest_waits_text(const TimelineReport& timeline, const TextStyle& style);
std::string critical_paths_text(const TimelineReport& timeline, const TextStyle& style);
std::string process_tree_text(const TimelineReport& timeline, const TextStyle& style);

}  // namespace footfall
