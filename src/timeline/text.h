#pragma once

#include "output/text_layout.h"
#include "timeline/report.h"

namespace footfall {

std::string timeline_text(const TimelineReport& timeline, const TextStyle& style);

}  // namespace footfall
