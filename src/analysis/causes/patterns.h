#pragma once

#include "analysis/causes/cells.h"
#include "analysis/causes/explanation.h"
#include "analysis/context/dependence_tracer.h"

namespace footfall {

// A cell, with all that is known of it.
struct Evidence : HotInstruction {
  std::vector<LevelMisses> levels;
  double fetched_share = 0;  // of a line's parts, those that some miss of it was for
};

// Sets the pattern and the stride. Those of its misses count, if it has enough to tell by.
void classify(const Cell& cell, const Dependence& dependence, uint32_t access_bytes,
              uint32_t line_bytes, HotInstruction& instruction);

}  // namespace footfall
