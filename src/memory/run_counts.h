#pragma once

#include "memory/core/counts.h"
#include "memory/findings/cause_analysis.h"
#include "memory/objects/context.h"
#include "memory/regions/simulated.h"

namespace footfall {

// All that the memory analyses keep of images that have ended, by the ids of one catalog. Its size
// depends on the program's code, objects and processes, and not on the length of the run.
struct RunCounts {
  MemoryCounts memory;
  Context context;
  CountTable paths;    // by call path, each without its callees
  CauseCounts causes;  // empty, unless they were wanted
  RegionCounts regions;
};

}  // namespace footfall
