#pragma once

#include "pipeline/sources.h"
#include "render/report.h"

namespace footfall {

// Unless `takes_all`, an input that holds no accesses is refused.
Report report_on(Sources& sources, bool takes_all = true);

// The same with one reader, where there is no WorkPlan.
Report report_in_turn(Sources& sources, bool takes_all = true);

// With its slices. Any other input is refused.
TimelineReport timeline_of(Sources& sources);

// Those of the chosen event, process and thread. Any other input is refused.
StackWeights stacks_of(Sources& sources, bool keeps_order);

}  // namespace footfall
