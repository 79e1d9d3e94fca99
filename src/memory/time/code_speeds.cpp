#include "memory/time/code_speeds.h"

#include <cmath>

namespace footfall {

void BlockSpeeds::add(std::span<const SampledBlock> blocks, std::span<const double> times) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (!blocks[i].is_measured || blocks[i].work == 0) continue;
    Sampled& sums = blocks_[blocks[i].address];
    sums = {blocks[i].function, sums.work + blocks[i].work, sums.ns + times[i]};
  }
}

void BlockSpeeds::add_to(FunctionSpeeds& functions, std::span<const BlockWeight> weights) const {
  const auto add_work = [&](const Sampled& block, uint64_t work) {
    const double ns = block.ns * static_cast<double>(work) / static_cast<double>(block.work);
    functions[block.function].add({work, static_cast<uint64_t>(std::llround(1000 * ns))});
  };
  for (const auto& [address, block] : blocks_) add_work(block, block.work);
  for (const BlockWeight& weight : weights) {
    if (const auto found = blocks_.find(weight.address); found != blocks_.end())
      add_work(found->second, weight.work);
  }
}

}  // namespace footfall
