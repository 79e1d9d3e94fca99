// What the HTML page shows of a memory report. web/src/data.ts describes the result.
#pragma once

#include "output/section.h"

namespace footfall {

void adapt_memory_for_page(const Report& report, const PageLimits& limits, Json& root);
void adapt_estimate_for_page(const Report& report, const PageLimits& limits, Json& root);

}  // namespace footfall
