#include "memory/objects/dependence_tracer.h"

#include <algorithm>
#include <utility>

namespace footfall {

void DependenceTracer::restart() {
  depths_ = {};
  stored_ = {};
}

bool DependenceTracer::follow(const Operation& operation, uint64_t instruction) {
  constexpr uint32_t kChainDepth = 4;
  const uint32_t address_depth =
      std::max(depths_[operation.address_sources[0]], depths_[operation.address_sources[1]]);
  uint32_t depth = 0;
  for (const uint8_t source : operation.sources) depth = std::max(depth, depths_[source]);
  const uint64_t word = operation.address / 8;
  Stored& stored = stored_[word % stored_.size()];
  if (operation.access == Operation::Access::kStore) stored = {word, depth};
  if (operation.access == Operation::Access::kLoad) {
    // A load that repeats its address, such as that of a global pointer, does not extend a chain.
    const bool has_moved =
        std::exchange(last_loads_[instruction % last_loads_.size()], word) != word;
    // A value that is spilled and reloaded keeps its depth.
    depth = std::max(
        {depth, has_moved ? address_depth + 1 : 0, stored.word == word ? stored.depth : 0});
  }
  for (const uint8_t target : operation.targets) depths_[target] = depth;
  // An index that a comparison has chosen, as in a binary search, is no link.
  depths_[Operation::kFlags] = 0;
  return address_depth >= kChainDepth;
}

}  // namespace footfall
