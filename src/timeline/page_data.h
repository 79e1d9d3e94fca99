// What the HTML page shows of a timeline. web/src/timeline-data.ts describes the result.
#pragma once

#include "output/section.h"

namespace footfall {

void adapt_timeline_for_page(const Report& report, Json& root);
Json timeline_page_attachment(const Report& report, const PageLimits& limits);

}  // namespace footfall
