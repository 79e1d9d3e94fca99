// What a report says of a run that was sampled in bursts.
#pragma once

#include "memory/core/report.h"

namespace footfall {

// Takes out the curves, which depend on what happened between the bursts.
void keep_what_bursts_know(const Bursts& bursts, MemoryReport& memory);

std::string bursts_in_words(const Bursts& bursts);

// Call this once the report has its time.
void add_stall_margin(MemoryReport& memory);
// The margin of the stall's share of the time.
double time_share_margin(const TimeReport& time);

// A row's share of the stall. With 95% confidence, that of the whole run is within the margin.
struct StallShare {
  double share = 0;
  double margin = 1;
};
// Nothing unless the run was sampled, and the row is a sum of sites.
std::optional<StallShare> stall_share(const CountRow& row, const MemoryReport& memory);

}  // namespace footfall
