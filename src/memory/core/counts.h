// The memory analyses' counts by thread and by process image. Counts by site are in a CountTable.
#pragma once

#include <map>

#include "memory/core/report.h"
#include "memory/core/reuse_histogram.h"

namespace footfall {

// What can be counted without looking at addresses.
struct AccessCounts {
  static constexpr uint32_t kSummedThreads = UINT32_MAX;

  // A thread that did something counted, or the sum of an image's threads that have no row.
  struct Thread {
    uint32_t image = 0;
    uint32_t number = 0;  // in order of appearance, or kSummedThreads
    ThreadId tid = 0;
    uint64_t threads = 1;
    Totals totals;                           // all but the footprint
    std::optional<uint32_t> start_number{};  // as in ThreadReport
  };

  std::vector<ImageInfo> images;
  std::vector<Thread> threads;
  uint32_t thread_numbers = 0;  // Every number is less than this.
  bool has_instructions = false;
};

struct ThreadWindows {
  std::vector<WorkingSetSeries> series;  // by log2 of the size; unmeasured ones have no windows
  uint64_t footprint_lines = 0;
  uint32_t estimated_footprint_lines = 0;
};

// The windows of several threads together.
struct SummedWindows {
  std::vector<WorkingSetSummary> sizes;  // by log2 of the size, for every size that there can be
  uint64_t footprint_lines = 0;
  uint32_t first_size = 0;  // Smaller windows were not measured for all the threads.
  uint32_t end_size = 0;    // The windows of the size before this one hold any of the threads.

  void add(const ThreadWindows& thread);
  void add(const SummedWindows& more);
};

// Threads and images with nothing counted have no entry.
struct LocalityCounts {
  ReuseHistogram reuse;
  std::map<uint32_t, ThreadWindows> threads;         // by number
  std::map<uint32_t, SummedWindows> summed_threads;  // by image
  std::map<uint32_t, uint64_t> footprints;           // by image
};

struct InstructionFetches {
  uint64_t lookups = 0;
  std::map<Place, uint64_t> misses;
};

struct MemoryCounts {
  CountTable sites;
  AccessCounts accesses;
  std::vector<uint64_t> writebacks;  // by level
  LocalityCounts locality;
  InstructionFetches fetches;
};

}  // namespace footfall
