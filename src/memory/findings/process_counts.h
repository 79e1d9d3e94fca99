// What one process image has counted by itself. Findings come from these counts, never from the
// run's totals: a sum over processes has sizes and shares that none of them has.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "memory/findings/sharing.h"
#include "memory/findings/steps.h"
#include "model/count_table.h"

namespace footfall {

struct ObjectCounts {
  // The miss curve starts at 2^kLeastCurveBits lines; shorter reuses are nine in ten.
  static constexpr unsigned kLeastCurveBits = 8;

  uint64_t footprint_lines = 0;
  // By the octave of their distance. The cold touches come last.
  std::array<uint64_t, 33 - kLeastCurveBits> reuses{};

  void add(const ObjectCounts& more);
};

// One operand of one instruction, on one object.
struct SiteCounts {
  SiteId site = 0;
  CountRow counts;
  Steps steps{};
  // By level, all the misses of its source line; or of its instruction, if that has no line.
  std::vector<uint64_t> place_misses{};
};

// A finding needs at least this many misses or contended writes.
constexpr uint64_t kLeastForFinding = 5000;

struct ProcessCounts {
  uint32_t image = 0;
  std::vector<uint64_t> misses{};  // by level
  // Only the sites that miss often enough to be part of a finding, and their objects.
  std::vector<SiteCounts> sites{};
  std::map<ObjectId, ObjectCounts> objects{};
  std::vector<CacheLineWriter> shared_cache_lines{};
};

// Sets the process's misses from all its sites, and keeps those of them that findings need.
void keep_busy_sites(std::vector<SiteCounts> all, const Catalog& catalog, ProcessCounts& process);

}  // namespace footfall
