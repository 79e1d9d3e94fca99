#include "base/isa.h"

#include <algorithm>

namespace footfall {

namespace {

IsaLevel detect() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every processor with BMI2 has BMI1, LZCNT and POPCNT.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
    return IsaLevel::kBaseline;
  // Those from before VBMI2 lower their clock for 512-bit code by more than it gains here.
  const bool wide = __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return wide ? IsaLevel::kAvx512 : IsaLevel::kAvx2;
#else
  return IsaLevel::kBaseline;
#endif
}

IsaLevel current = detect();

}  // namespace

IsaLevel isa_level() { return current; }

void limit_isa(IsaLevel most) { current = std::min(most, detect()); }

}  // namespace footfall
