#pragma once

#include "base/options.h"
#include "selection/selection.h"

namespace footfall {

constexpr const char* kPartOptions = "Part of the run";

// --skip, --warmup, --limit, --start-paused and --only-function.
void add_part_options(OptionSet& options, Selection& selection);
// --pid and --thread.
void add_filter_options(OptionSet& options, Selection& selection);

}  // namespace footfall
