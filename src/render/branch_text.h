#pragma once

#include "render/report.h"

namespace footfall {

std::string branches_section(const BranchReport& branches, const TextStyle& style);

}  // namespace footfall
