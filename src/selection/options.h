#pragma once

#include "base/options.h"
#include "selection/selection.h"
#include "selection/watch_plan.h"

namespace footfall {

constexpr const char* kPartOptions = "Part of the run";
constexpr const char* kWatchOptions = "When to watch";

// --skip, --warmup, --limit, --start-paused and --only-function.
void add_part_options(OptionSet& options, Selection& selection);
// --attach, --delay and --duration.
void add_watch_options(OptionSet& options, WatchPlan& plan);
// --quick, --burst and --every. The options for a part of the run must have been added.
void add_burst_options(OptionSet& options, WatchPlan& plan);
// --pid and --thread.
void add_filter_options(OptionSet& options, Selection& selection);

}  // namespace footfall
