#pragma once

#include <memory>
#include <span>

#include "memory/core/reuse_stack.h"
#include "memory/core/run_linker.h"
#include "memory/locality/cache_line_index.h"

namespace footfall {

// All that one address space has touched.
struct ReuseHistory {
  CacheLineIndex index;
  ReuseStack stack;
};

// Reuse distances alone, on the caller's thread, with none of the other analyses. It is working
// space, and can serve many histories.
class ReuseMeter {
 public:
  // Valid until the next call.
  struct Run {
    RunLinks links;
    std::span<const uint32_t> numbers;  // of the lines at links.firsts
  };

  // Writes the distance of each of 1 to kMaxRunTouches lines, or kColdDistance.
  Run measure(ReuseHistory& history, std::span<const uint64_t> lines, uint32_t* distances);

 private:
  TouchParcel parcel_;
  std::unique_ptr<RunLinker> linker_ = std::make_unique<RunLinker>();
};

}  // namespace footfall
