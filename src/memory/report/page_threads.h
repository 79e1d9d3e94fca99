// The threads of a memory report, as the HTML page names and draws them.
#pragma once

#include "memory/core/report.h"
#include "output/section.h"

namespace footfall {

// Names a row of `memory.threads` as its stack is named, and adds its process if there are several.
std::string page_thread_name(const MemoryReport& memory, size_t row);

// Every thread's working sets in about `most_points` numbers, the busiest thread first. To fit, the
// steps get longer first, and only then are the idlest threads left out.
Json working_sets_json(const MemoryReport& memory, size_t most_points);

}  // namespace footfall
