#pragma once

#include "analysis/causes/patterns.h"

namespace footfall {

// What is worth changing, worst first. `explanation` has its objects and its sharing, and `cells`
// are sorted by their misses.
std::vector<Finding> find_faults(const MemoryReport& memory, const Explanation& explanation,
                                 const std::vector<Evidence>& cells);

}  // namespace footfall
