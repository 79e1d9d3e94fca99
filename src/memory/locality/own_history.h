#pragma once

#include <vector>

#include "memory/locality/line_table.h"
#include "memory/locality/reuse_stack.h"

namespace footfall {

// Measures reuse distances among one thread's touches, which are all that its private caches see.
// Distances below `reach` are exact; older cache lines are forgotten to keep the history small.
class ThreadReuseHistory {
 public:
  explicit ThreadReuseHistory(uint32_t reach) : reach_(reach) {}
  // Starts from the image's `shared` history, for a thread that has so far been the only one.
  ThreadReuseHistory(uint32_t reach, const ReuseStack& shared, size_t cache_line_count);

  void measure(const DistinctLines& lines, uint32_t* distances);

 private:
  // Rebuilds the history from only these cache lines, which are given oldest first.
  void start_afresh(std::span<const uint32_t> numbers);
  std::span<const uint32_t> own_numbers(std::span<const uint32_t> numbers);
  size_t number_count() const { return has_own_numbers_ ? numbers_.size() : cache_line_count_; }

  uint32_t reach_;
  // While the image has few cache lines, the history goes by their numbers and forgets none.
  bool has_own_numbers_ = false;
  ZeroedArray<uint64_t> seen_;   // a bit for each of the image's cache line numbers
  size_t cache_line_count_ = 0;  // of the image
  ReuseStack stack_;
  LineTable own_numbers_;          // the image's number to the local number plus 1
  std::vector<uint32_t> numbers_;  // the local number to the image's number
  std::vector<uint32_t> run_numbers_;
};

}  // namespace footfall
