#pragma once

#include <set>
#include <utility>

#include "memory/findings/explanation.h"

namespace footfall {

// A finding that has no message yet, with the evidence that only its wording needs.
struct Fault : Finding {
  std::set<std::pair<size_t, uint64_t>> walks{};  // each object with each of its strides
  bool has_other_steps = false;      // over a tenth of its steps differ from the strides
  bool is_irregular = false;         // most of its misses have an irregular pattern
  bool fetches_lines_again = false;  // the code comes back for the rest of each cache line
  bool spans_functions = false;      // its first place has been compiled into several functions
  uint64_t enough_lines = 0;         // size of an ideal cache that avoids 90% of the misses, or 0
};

}  // namespace footfall
