#include "model/basic_blocks.h"

#include <utility>

namespace footfall {

std::vector<size_t> inner_branches_of(const Block& block) {
  std::vector<size_t> branches;
  for (size_t i = 0, at = 0; i < block.retired; at += block.lengths[i++]) {
    const bool is_exit = i + 1 == block.retired && block.exit != BlockExit::kFallThrough;
    if (!is_exit && is_plain_branch(std::span(block.code).subspan(at, block.lengths[i])))
      branches.push_back(i);
  }
  return branches;
}

Block instructions_of(const Block& block, size_t first, size_t end) {
  const uint64_t low = block.instruction_address(first) - block.address;
  const uint64_t high = block.instruction_address(end) - block.address;
  Block part;
  part.address = block.address + low;
  part.function = block.function;
  part.record_words = block.record_words;
  part.retired = end - first;
  part.is_32_bit = block.is_32_bit;
  part.lengths.assign(block.lengths.data() + first, block.lengths.data() + end);
  part.code.assign(block.code.data() + low, block.code.data() + high);
  if (!block.places.empty())
    part.places.assign(block.places.data() + first, block.places.data() + end);
  if (block.function_offset) part.function_offset = *block.function_offset + low;
  if (end == block.retired) part.exit = block.exit;
  return part;
}

std::vector<Block> basic_blocks_of(const Block& block) {
  std::vector<Block> parts;
  size_t first = 0;
  for (const size_t branch : inner_branches_of(block)) {
    parts.push_back(instructions_of(block, std::exchange(first, branch + 1), branch + 1));
    parts.back().exit = BlockExit::kBranch;
  }
  if (first < block.retired) parts.push_back(instructions_of(block, first, block.retired));
  return parts;
}

}  // namespace footfall
