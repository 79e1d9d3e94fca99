#pragma once

#include "output/report.h"

namespace footfall {

// For callgrind_annotate and KCachegrind: each line's costs, and with an explanation the calls too.
std::string render_callgrind(const Report& report);

}  // namespace footfall
