// The counts of a single process image. Findings come from these counts, never from the run's
// totals, because a sum over processes has sizes and shares that no single process has.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "memory/findings/process_sharing.h"
#include "memory/findings/steps.h"
#include "memory/objects/spin_tracker.h"
#include "model/count_table.h"

namespace footfall {

struct ObjectCounts {
  // The miss curve starts at 2^kLeastCurveBits cache lines, since 90% of reuses are shorter.
  static constexpr unsigned kLeastCurveBits = 8;

  uint64_t footprint_lines = 0;
  // A histogram by log2 of the reuse distance. The last bin holds the cold touches. The first is
  // only a place for shorter distances to go, and means nothing.
  std::array<uint64_t, 34 - kLeastCurveBits> reuses{};

  void add(const ObjectCounts& more);
};

// One operand of one instruction, on one object.
struct SiteCounts {
  SiteId site = 0;
  CountRow counts;
  Steps steps{};
  // By level, all the misses of the site's source line, or of its instruction if it has none.
  std::vector<uint64_t> place_misses{};
};

// A finding needs at least this many misses or contended writes, or this many refaults.
constexpr uint64_t kLeastForFinding = 5000;
constexpr uint64_t kLeastRefaultsForFinding = 1000;

struct ProcessCounts {
  uint32_t image = 0;
  std::vector<uint64_t> misses{};  // by level
  uint64_t stall_ns = 0;
  // Only the sites that miss often enough to be part of a finding, and their objects.
  std::vector<SiteCounts> sites{};
  std::map<ObjectId, ObjectCounts> objects{};
  std::vector<Contention> contentions{};  // between its own threads, until the end
  SharedMemoryUses shared_memory{};
  SpinCounts spinning{};
};

// Sums `all` into the process's misses, and keeps only the sites that findings need.
void keep_busy_sites(std::vector<SiteCounts> all, const Catalog& catalog, ProcessCounts& process);

}  // namespace footfall
