#pragma once

#include "formats/common/input_options.h"

namespace footfall {

// --since, --until and --clock-offset.
void add_timeline_options(OptionSet& options, InputOptions& input);

}  // namespace footfall
