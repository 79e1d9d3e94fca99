#pragma once

#include "memory/findings/explanation.h"
#include "memory/locality/estimate.h"
#include "output/json_tree.h"

namespace footfall {

// Returns `object` with a key added for each metric of the row that is not internal.
Json with_counts(Json object, const CountRow& row, const MemoryReport& memory);
Json curve_json(const std::vector<CurvePoint>& curve);

Json memory_json(const Report& report, const JsonStyle& style);
Json estimate_json(const EstimateReport& estimate);

// Extends `out`, which must be the result of memory_json().
void add_explanation(Json& out, const MemoryReport& memory, const Explanation& explanation,
                     std::optional<size_t> top);

}  // namespace footfall
