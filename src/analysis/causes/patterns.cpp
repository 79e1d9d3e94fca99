#include "analysis/causes/patterns.h"

#include <algorithm>
#include <cstdlib>

namespace footfall {

void classify(const Steps& steps, const Dependence& dependence, uint32_t access_bytes,
              uint32_t line_bytes, HotInstruction& instruction) {
  constexpr uint64_t kEnoughSamples = 8;
  constexpr int64_t kMostUnrolledLines = 8;
  if (steps.total < kEnoughSamples) return;

  const int64_t stride = std::abs(std::max(steps.leader, -INT64_MAX));
  if (steps.lead * 5 >= steps.total * 2) {  // so 70% are that step
    // Each instruction of an unrolled sweep skips what the others use.
    const bool fills_lines =
        instruction.caused.line_use >= 0.75 && stride <= kMostUnrolledLines * line_bytes;
    instruction.pattern = stride == 0                             ? Pattern::kConstant
                          : stride <= access_bytes || fills_lines ? Pattern::kSequential
                                                                  : Pattern::kStrided;
    if (instruction.pattern == Pattern::kStrided)
      instruction.stride_bytes = steps.leader < 0 ? -stride : stride;
  } else if (steps.short_ones * 10 >= steps.total * 7) {
    instruction.pattern = Pattern::kSequential;
  } else {
    const bool is_chained =
        dependence.samples >= kEnoughSamples && dependence.chained * 2 >= dependence.samples;
    instruction.pattern = is_chained ? Pattern::kPointerChasing : Pattern::kIrregular;
  }
}

}  // namespace footfall
