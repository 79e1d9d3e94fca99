// Presents the simulation's counts as named events, like those of hardware counters.
#pragma once

#include "memory/regions/region_misses.h"
#include "memory/regions/region_tracker.h"
#include "model/counts.h"
#include "model/losses.h"

namespace footfall {

// The events that a report lists for each region.
std::vector<std::string> simulated_events(const MemoryConfig& config);

// Returns nullopt for an event that is not simulated.
std::optional<uint64_t> simulated_count(std::string_view event, const FlowCounts& flow,
                                        const Outcomes& outcomes, const MemoryConfig& config);

// The combined counts of a RegionTracker and a RegionMisses, after every image has ended.
struct RegionCounts {
  std::map<std::string, std::pair<RegionTracker::Region, RegionMisses::Region>> by_name;
  uint64_t dropped_markers = 0;
  bool has_unknown_library = false;

  void merge(const RegionCounts& more);
};

RegionCounts region_counts(const RegionTracker& tracker, const RegionMisses& misses);

// The result is sorted by instruction count, highest first.
std::vector<RegionReport> simulated_regions(const RegionCounts& counts, const MemoryConfig& config,
                                            Losses& losses);

}  // namespace footfall
