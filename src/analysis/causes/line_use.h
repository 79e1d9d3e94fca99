// How much of each line that one first-level cache fetches is used before it leaves.
//
// A line stays from a miss until some time before its next one, and every touch between the two is
// a hit on that copy. So the misses tell all: no word of evictions is needed. Each part of a line
// is credited, when it is first touched, to the cell that fetched it.
#pragma once

#include <memory>
#include <vector>

#include "analysis/causes/cells.h"

namespace footfall {

class LineUse {
 public:
  static constexpr uint32_t kNobody = UINT32_MAX;

  struct Fetch {
    uint32_t position;
    uint32_t cell;  // or kNobody
  };

  LineUse(uint64_t sets, uint32_t ways);
  ~LineUse();

  // `parts` has a 0, and then the parts that each touch uses; it is worked in. `fetches` are the
  // run's misses, in order.
  void add(const TouchRun& run, const RunLinks& links, std::span<const Fetch> fetches,
           uint64_t* parts, Cells& cells);

 private:
  struct Copy {
    uint64_t used = 0;
    uint32_t cell = kNobody;
    uint32_t fetches_then = 0;  // its set's, at the end of the last run that touched it
  };
  struct Copies;

  void forget_evicted();

  uint32_t ways_;
  std::vector<uint32_t> fetches_;  // by set
  std::unique_ptr<Copies> copies_;
  size_t forget_at_ = 0;
};

}  // namespace footfall
