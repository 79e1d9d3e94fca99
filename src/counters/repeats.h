// Means and spreads over repeated runs of one program.
#pragma once

#include <span>

#include "model/counts.h"

namespace footfall {

// Each run has the same events. One that any run could not count is unavailable.
Counts mean_of(std::span<const Counts> runs);

// The longest first. A region that a run never entered counts as 0 there.
std::vector<RegionReport> mean_of(std::span<const std::vector<RegionReport>> runs);

}  // namespace footfall
