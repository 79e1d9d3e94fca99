#pragma once

#include <vector>

#include "memory/core/flat_map.h"
#include "memory/core/reuse_stack.h"

namespace footfall {

// Reuse distances among one thread's own touches, which is all that its private caches see. They
// are exact below `reach` lines; the history forgets what lies beyond, so it stays small.
class OwnHistory {
 public:
  explicit OwnHistory(uint32_t reach) : reach_(reach) {}
  // For a thread that has been alone in its image until now.
  OwnHistory(uint32_t reach, const ReuseStack& shared, size_t source_line_count);

  // As ReuseStack::measure().
  void measure(const RunLinks& links, std::span<const uint32_t> numbers, size_t source_line_count,
               uint32_t* distances);

 private:
  // From these lines alone, given oldest first.
  void start_afresh(std::span<const uint32_t> numbers);
  std::span<const uint32_t> own_numbers(std::span<const uint32_t> numbers);

  uint32_t reach_;
  ZeroedArray<uint64_t> seen_;  // a bit for each of the image's line numbers
  ReuseStack stack_;
  FlatMap<uint32_t, 50> own_numbers_;  // each plus 1, by the image's number
  std::vector<uint32_t> numbers_;      // the reverse
  std::vector<uint32_t> run_numbers_;
};

}  // namespace footfall
