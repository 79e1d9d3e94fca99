// Cutting the HTML page's tables without making any figure wrong.
#pragma once

#include <cstdint>

#include "output/page_limits.h"
#include "output/section.h"

namespace footfall {

// Cuts every list of objects in `data` to the limits, but for the lists that are drawn whole. A cut
// table keeps its order, and the rows that lead in any of its numbers: with `top`, at most that
// many for each number. It gains a last row with the count of `rows_left_out` and the sum of each
// of their numbers. The data may be cut again with smaller limits.
void cut_tables(Json& data, const PageLimits& limits, size_t top = SIZE_MAX);

}  // namespace footfall
