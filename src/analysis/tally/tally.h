#pragma once

#include "analysis/causes/cause_analysis.h"
#include "analysis/context/context.h"
#include "analysis/memory/counts.h"
#include "analysis/regions/simulated.h"

namespace footfall {

// All that the memory analyses keep of images that have ended, by the ids of one catalog. Its size
// depends on the program's code, objects and processes, and not on the length of the run.
struct MemoryTally {
  MemoryCounts memory;
  Context context;
  CauseCounts causes;  // empty, unless they were wanted
  RegionCounts regions;
};

}  // namespace footfall
