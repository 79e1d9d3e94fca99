// Means and spreads over repeated runs of one program.
#pragma once

#include <span>

#include "model/counts.h"

namespace footfall {

// All runs must have the same events. An event is unavailable if any run could not count it.
Counts mean_of(std::span<const Counts> runs);

// Sorts regions by elapsed time, longest first. A region counts as 0 in a run that never enters it.
std::vector<RegionReport> mean_of(std::span<const std::vector<RegionReport>> runs);

}  // namespace footfall
