#pragma once

#include "model/counts.h"
#include "output/text_layout.h"

namespace footfall {

// Prints a table for the whole run, a table for each region, and their footnotes.
std::string counter_text(const CounterReport& report, const std::vector<RegionReport>& regions,
                         const TextStyle& style);

// Prints one row for each region, with a column of misses for each cache named in `caches`.
std::string simulated_regions_table(const std::vector<RegionReport>& regions,
                                    const std::vector<std::string>& caches,
                                    uint32_t cache_line_bytes, const TextStyle& style);

}  // namespace footfall
