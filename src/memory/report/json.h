#pragma once

#include "memory/findings/explanation.h"
#include "memory/locality/estimate.h"
#include "output/json_tree.h"

namespace footfall {

// `object`, with each metric of the row that reports show.
Json with_counts(Json object, const CountRow& row, const MemoryReport& memory);
Json curve_json(const std::vector<CurvePoint>& curve);

Json memory_json(const Report& report, const JsonStyle& style);
Json estimate_json(const EstimateReport& estimate);

// Adds to what memory_json() gave.
void add_explanation(Json& out, const MemoryReport& memory, const Explanation& explanation,
                     std::optional<size_t> top);

}  // namespace footfall
