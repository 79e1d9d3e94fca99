#pragma once

#include "model/counts.h"
#include "output/text_layout.h"

namespace footfall {

// The whole run's table, each region's, and the notes on them.
std::string counter_text(const CounterReport& report, const std::vector<RegionReport>& regions,
                         const TextStyle& style);

// One row for each region, with the misses of the caches that have those names.
std::string simulated_regions_table(const std::vector<RegionReport>& regions,
                                    const std::vector<std::string>& caches,
                                    uint32_t cache_line_bytes, const TextStyle& style);

}  // namespace footfall
