#pragma once

#include "memory/core/counts.h"
#include "memory/findings/cause_analysis.h"
#include "memory/objects/context.h"
#include "memory/regions/simulated.h"
#include "memory/time/code_speeds.h"

namespace footfall {

// Everything that the memory analyses keep about finished images, indexed by one catalog's ids. Its
// size depends on the program's code, objects and processes, but not on how long it ran.
struct RunCounts {
  MemoryCounts memory;
  Context context;
  CountTable paths;       // by call path, excluding callees
  CauseCounts causes;     // empty unless MemoryConfig::explains is set
  FunctionSpeeds speeds;  // likewise
  RegionCounts regions;
};

}  // namespace footfall
