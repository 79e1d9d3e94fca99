// From a run's processes to the `exits` of its metadata, and from those to the rows of a report.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "capture/launch/program.h"
#include "metadata/run_metadata.h"
#include "render/report.h"

namespace footfall {

// Groups the processes by program and status.
std::vector<ProcessExits> group_exits(std::span<const EndedProcess> processes);

// Gives each process of the report that came from that input its status in `exits`. A pid that was
// used twice, with different ends, keeps none.
void note_exit_statuses(Report& report, uint32_t input, const std::vector<ProcessExits>& exits);

}  // namespace footfall
