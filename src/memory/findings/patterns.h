#pragma once

#include "memory/findings/explanation.h"
#include "memory/findings/process_counts.h"
#include "memory/objects/dependence_tracer.h"

namespace footfall {

// A cell is one operand of one instruction on one object, with all that is known of it.
struct Evidence : HotInstruction {
  std::vector<uint64_t> place_misses;  // as in SiteCounts
  double fetched_share = 0;            // of a line, the share that its accesses cover between them
  uint32_t access_bytes = 0;
  bool is_write = false;
  std::pair<uint64_t, uint32_t>
      operand;  // its address and size, which tell cells of one place apart
  Steps steps;
  Dependence dependence;
};

// The line of source that a place is in; or else the function, or in a bare trace a stretch of
// code.
CodePlace loop_of(CodePlace place);

// Sets the pattern and the stride of each.
void classify(std::span<Evidence> cells, uint32_t cache_line_bytes);

}  // namespace footfall
