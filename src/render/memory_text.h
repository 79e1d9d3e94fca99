#pragma once

#include "render/report.h"

namespace footfall {

std::string memory_section(const Report& report, const MemoryReport& memory,
                           const TextStyle& style);
std::string estimate_section(const EstimateReport& estimate, const TextStyle& style);

}  // namespace footfall
