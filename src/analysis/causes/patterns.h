#pragma once

#include "analysis/causes/explanation.h"
#include "analysis/causes/steps.h"
#include "analysis/context/dependence_tracer.h"

namespace footfall {

struct LevelMisses {
  uint64_t all = 0;
  uint64_t cold = 0;
  uint64_t conflict = 0;
  uint64_t sharp_conflict = 0;
};

// A cell is one operand of one instruction on one object, with all that is known of it.
struct Evidence : HotInstruction {
  std::vector<LevelMisses> levels;
  double fetched_share = 0;  // of a line, the share that its accesses cover between them
};

// Sets the pattern and the stride.
void classify(const Steps& steps, const Dependence& dependence, uint32_t access_bytes,
              uint32_t line_bytes, HotInstruction& instruction);

}  // namespace footfall
