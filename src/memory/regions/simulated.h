// The simulation's counts under the names of events.
#pragma once

#include "memory/regions/region_misses.h"
#include "memory/regions/region_tracker.h"
#include "model/counts.h"
#include "model/losses.h"

namespace footfall {

// Those that a report gives for each region.
std::vector<std::string> simulated_events(const MemoryConfig& config);

// Nothing for an event that is not simulated.
std::optional<uint64_t> simulated_count(std::string_view event, const FlowCounts& flow,
                                        const Outcomes& outcomes, const MemoryConfig& config);

// What the two parts have counted, once every image has ended.
struct RegionCounts {
  std::map<std::string, std::pair<RegionTracker::Region, RegionMisses::Region>> by_name;
  uint64_t dropped_markers = 0;
  bool has_unknown_library = false;

  void merge(const RegionCounts& more);
};

RegionCounts region_counts(const RegionTracker& tracker, const RegionMisses& misses);

// The one with the most instructions first.
std::vector<RegionReport> simulated_regions(const RegionCounts& counts, const MemoryConfig& config,
                                            Losses& losses);

}  // namespace footfall
