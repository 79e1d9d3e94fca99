#pragma once

#include "formats/common/input_options.h"

namespace footfall {

void add_timeline_options(OptionSet& options, InputOptions& input);

}  // namespace footfall
