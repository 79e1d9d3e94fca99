// What the HTML page shows of a profile. web/src/data.ts describes the result.
#pragma once

#include "output/section.h"

namespace footfall {

void adapt_profile_for_page(const Report& report, Json& root);
Json profile_page_attachment(const Report& report, const PageLimits& limits);

}  // namespace footfall
