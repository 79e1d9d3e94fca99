#pragma once

#include <memory>
#include <span>
#include <vector>

#include "memory/locality/cache_line_index.h"
#include "memory/locality/reuse_stack.h"
#include "memory/locality/run_linker.h"

namespace footfall {

// The cache lines that one address space has touched, and how recently.
struct ReuseHistory {
  CacheLineIndex index;
  ReuseStack stack;
};

// Measures reuse distances on the caller's thread, without the other analyses. It holds only
// scratch space, so one meter can serve many histories.
class ReuseMeter {
 public:
  // The spans are valid until the next call of measure().
  struct Run {
    RunLinks links;
    std::span<const uint32_t> numbers;  // of the cache lines at links.firsts
  };

  // Writes each touch's distance, or kColdDistance. `lines` has 1 to kMaxRunTouches entries.
  Run measure(ReuseHistory& history, std::span<const uint64_t> lines, uint32_t* distances);

 private:
  std::vector<uint32_t> numbers_ = std::vector<uint32_t>(kMaxRunTouches);
  std::unique_ptr<RunLinker> linker_ = std::make_unique<RunLinker>();
};

}  // namespace footfall
