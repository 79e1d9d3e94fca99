// A block may run on past conditional branches that were not taken. These functions are for the
// sinks that must see every branch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/execution.h"

namespace footfall {

// Whether the instruction is a conditional branch of a form that a block may run past.
constexpr bool is_plain_branch(std::span<const uint8_t> instruction) {
  return (instruction.size() == 2 && instruction[0] >> 4 == 7) ||
         (instruction.size() == 6 && instruction[0] == 0x0f && instruction[1] >> 4 == 8);
}

// Returns the indexes of the retired instructions that are conditional branches, other than the
// block's exit.
std::vector<size_t> inner_branches_of(const Block& block);

// Returns the instructions from `first` to before `end`, without their accesses or a stack pointer.
Block instructions_of(const Block& block, size_t first, size_t end);

// Cuts the block after each of its inner branches. The parts have no accesses or stack pointer.
std::vector<Block> basic_blocks_of(const Block& block);

}  // namespace footfall
