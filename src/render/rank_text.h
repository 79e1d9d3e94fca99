#pragma once

#include "render/report.h"

namespace footfall {

std::string ranks_section(const RankReport& ranks, const TextStyle& style);

}  // namespace footfall
