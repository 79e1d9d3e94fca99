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
  bool has_conflicts = false;        // most of a large stride's misses are conflicts
  bool is_several = false;           // it is in several loops
  uint64_t process_stall_ns = 0;     // its stall in the process that its figures are of
  uint64_t code_ns = 0;              // the time without misses of the code that has it
  uint64_t elsewhere_ns = 0;  // the rest of its objects' stall; for kTlbReach, only that of faults
  bool is_from_memory = false;  // most of its lines are in no cache
  uint64_t enough_lines = 0;    // size of an ideal cache that avoids 90% of the misses, or 0
  uint64_t writers = 0;         // the threads that make contended writes, on all of its cache lines
  std::array<FieldSpan, 2> contending_fields{};  // of the writes that contend most, and their rival
  std::string type_name{};                       // These three are for its `fields`.
  uint64_t type_bytes = 0;
  uint64_t field_bytes = 0;
};

}  // namespace footfall
