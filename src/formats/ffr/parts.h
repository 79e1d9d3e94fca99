// Cutting a recording into parts that can be analysed apart.
#pragma once

#include <string>
#include <vector>

#include "base/input.h"

namespace footfall::ffr {

// Whole families of process images: one that was started or exec'd, with all that it forked, since
// a child starts from its parent's objects and stack.
struct Part {
  std::vector<uint64_t> offsets;  // of its chunks, and of the file's first
  uint64_t accesses = 0;
  bool has_end = false;  // the end chunk, with the recording's own losses, goes to one part
};

// What the first chunks say.
struct Opening {
  std::string metadata;
  bool has_accesses = false;  // not samples, a timeline or branches
};

// Neither moves on in the input, which must be one that can be read anywhere.
Opening read_opening(const Input& input);

// Reads only the start of each chunk. Gives no parts unless there are several, each of at least
// `least_accesses` and at least 1 in `most_parts` of the whole, in a file that is whole and in
// order.
std::vector<Part> cut_into_parts(const Input& input, size_t most_parts, uint64_t least_accesses);

}  // namespace footfall::ffr
