#pragma once

#include <cstddef>
#include <cstdint>

namespace footfall::pt {

// Instructions that follow from each other with no help from the trace.
struct Run {
  uint64_t address = 0;
  uint64_t until = 0;  // if there is no count: the address of the first that is not its own
  uint32_t space = 0;
  uint16_t instructions = 0;
  bool is_32_bit = false;
  bool operator==(const Run&) const = default;
};

struct RunHash {
  size_t operator()(const Run& run) const {
    return (run.address + run.until * 31) * 31 + run.instructions;
  }
};

}  // namespace footfall::pt
