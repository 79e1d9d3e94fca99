#pragma once

#include "output/report.h"
#include "output/text_layout.h"

namespace footfall {

std::string memory_text(const Report& report, const TextStyle& style);
std::string estimate_text(const Report& report, const TextStyle& style);

}  // namespace footfall
