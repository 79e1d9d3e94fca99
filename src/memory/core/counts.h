// The memory analyses' counts by thread and by process image. Counts by site are in a CountTable.
#pragma once

#include <map>

#include "memory/core/report.h"
#include "memory/core/reuse_histogram.h"

namespace footfall {

// What can be counted without looking at addresses.
struct AccessCounts {
  struct Thread {
    uint32_t image = 0;
    ThreadId tid = 0;
    Totals totals;  // all but the footprint
  };

  std::vector<ImageInfo> images;
  std::vector<Thread> threads;
  bool has_instructions = false;
};

struct ThreadWindows {
  std::vector<WorkingSetSeries> series;
  uint64_t footprint_lines = 0;
  uint32_t estimated_footprint_lines = 0;
};

// Threads and images with nothing counted have no entry.
struct LocalityCounts {
  ReuseHistogram reuse;
  std::map<uint32_t, ThreadWindows> threads;
  std::map<uint32_t, uint64_t> footprints;  // by image
};

struct MemoryCounts {
  CountTable sites;
  AccessCounts accesses;
  std::vector<uint64_t> writebacks;  // by level
  LocalityCounts locality;
};

}  // namespace footfall
