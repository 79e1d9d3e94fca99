// The memory analyses as docs/counting.md words them, with no thought for speed: the twin that
// every fast structure is held equal to.
#pragma once

#include <map>
#include <vector>

#include "memory/core/config.h"
#include "model/execution.h"

namespace footfall::test {

struct PlainAccess {
  ThreadId thread = 0;
  uint64_t address = 0;
  uint32_t size = 1;
  bool write = false;
  bool counted = true;
  uint32_t place = 0;
  bool operator==(const PlainAccess&) const = default;
};

// A kMap, kUnmap or kAdvise that comes before the access with that index. It covers whole pages.
struct PlainRemap {
  size_t before = 0;
  Event event;
};

struct PlainCacheCounts {
  uint64_t accesses = 0;
  uint64_t read_misses = 0;
  uint64_t write_misses = 0;
  uint64_t writebacks = 0;
  std::map<uint32_t, uint64_t> misses_by_place;
};

struct PlainMemory {
  uint64_t footprint_lines = 0;
  std::vector<uint32_t> distances;  // of each counted touch
  std::vector<PlainCacheCounts> caches;
  PlainCacheCounts tlb;
  uint64_t page_faults = 0;

  uint64_t misses_at(uint64_t lines) const;
};

// For one process image.
PlainMemory plain_memory(const std::vector<PlainAccess>& accesses, const MemoryConfig& config,
                         const std::vector<PlainRemap>& remaps = {});

// The distinct lines in each window of one thread's counted accesses.
std::vector<uint32_t> plain_windows(const std::vector<PlainAccess>& accesses, ThreadId thread,
                                    uint64_t window, uint32_t cache_line_bytes);

}  // namespace footfall::test
