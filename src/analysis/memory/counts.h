// What the memory analyses have counted, by the catalog's ids, once every image has ended.
#pragma once

#include <map>

#include "analysis/memory/report.h"
#include "analysis/memory/reuse_histogram.h"

namespace footfall {

// What can be counted without looking at addresses.
struct AccessCounts {
  struct Site {
    uint64_t accesses = 0;
    uint32_t last_byte = 0;  // the size less one
  };

  struct Thread {
    uint32_t image = 0;
    ThreadId tid = 0;
    Totals totals;  // all but the footprint
  };

  std::vector<Site> sites;
  std::vector<ImageInfo> images;
  std::vector<Thread> threads;
  bool has_instructions = false;
};

struct MissCounts {
  std::vector<uint64_t> by_site;  // may stop short of the last sites
  uint64_t writebacks = 0;
};

struct CacheCounts {
  std::vector<MissCounts> levels;
  MissCounts tlb;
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
  AccessCounts accesses;
  CacheCounts caches;
  LocalityCounts locality;
};

}  // namespace footfall
