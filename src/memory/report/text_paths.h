#pragma once

#include "memory/findings/explanation.h"
#include "output/text_layout.h"

namespace footfall {

// Lists the paths by their own stalls, with as many of the nearest callers as there is room for.
std::string call_paths_text(const std::vector<CallPath>& paths, const TextStyle& style);

}  // namespace footfall
