#pragma once

#include "branches/report.h"
#include "output/text_layout.h"

namespace footfall {

std::string branch_text(const BranchReport& branches, const TextStyle& style);

}  // namespace footfall
