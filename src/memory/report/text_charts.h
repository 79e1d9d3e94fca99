#pragma once

#include <string>

#include "memory/core/report.h"
#include "memory/locality/estimate.h"
#include "output/text_layout.h"

namespace footfall {

std::string working_set_chart(const MemoryReport& memory, const TextStyle& style);
std::string miss_curve_chart(const MemoryReport& memory, const TextStyle& style);
std::string miss_curve_chart(const EstimateReport& estimate, const TextStyle& style);

}  // namespace footfall
