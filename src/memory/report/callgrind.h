#pragma once

#include "output/report.h"

namespace footfall {

// Writes costs by source line for callgrind_annotate and KCachegrind, and the calls if known.
std::string render_callgrind(const Report& report);

}  // namespace footfall
