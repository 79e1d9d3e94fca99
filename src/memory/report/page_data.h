// What the HTML page shows of a memory report. web/src/data.ts describes the result.
#pragma once

#include "output/section.h"

namespace footfall {

void adapt_memory_for_page(const Report& report, Json& root);
Json memory_page_attachment(const Report& report, const PageLimits& limits);
void adapt_estimate_for_page(const Report& report, Json& root);

}  // namespace footfall
