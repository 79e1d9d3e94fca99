#pragma once

#include <cstddef>
#include <cstdint>

namespace footfall::pt {

// A sequence of instructions that can be followed from the code alone, without any packet.
struct Run {
  uint64_t address = 0;
  uint64_t until = 0;  // if `instructions` is 0, the address at which the run stops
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
