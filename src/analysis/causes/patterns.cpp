#include "analysis/causes/patterns.h"

#include <cstdlib>

namespace footfall {

void classify(const Cell& cell, const Dependence& dependence, uint32_t access_bytes,
              uint32_t line_bytes, HotInstruction& instruction) {
  constexpr uint64_t kEnoughMisses = 64;
  constexpr uint64_t kEnoughSamples = 8;
  constexpr int64_t kMostUnrolledLines = 8;
  const bool goes_by_misses =
      cell.missed.total >= kEnoughMisses && cell.missed.total * 1000 >= cell.accesses;
  const Steps& steps = goes_by_misses ? cell.missed : cell.sampled;
  if (steps.total < kEnoughSamples) return;

  const int64_t stride = std::abs(int64_t{steps.leader});
  if (steps.lead * 5 >= steps.total * 2) {  // so 70% are that step
    // Each instruction of an unrolled sweep skips what the others use.
    const bool fills_lines = goes_by_misses && instruction.caused.line_use >= 0.75 &&
                             stride <= kMostUnrolledLines * line_bytes;
    instruction.pattern = stride == 0                             ? Pattern::kConstant
                          : stride <= access_bytes || fills_lines ? Pattern::kSequential
                                                                  : Pattern::kStrided;
    if (instruction.pattern == Pattern::kStrided) instruction.stride_bytes = steps.leader;
  } else if (steps.short_ones * 10 >= steps.total * 7) {
    instruction.pattern = Pattern::kSequential;
  } else {
    const bool is_chained =
        dependence.samples >= kEnoughSamples && dependence.chained * 2 >= dependence.samples;
    instruction.pattern = is_chained ? Pattern::kPointerChasing : Pattern::kIrregular;
  }
}

}  // namespace footfall
