#pragma once

#include "base/isa.h"

namespace footfall::test {

// Runs `check` with each instruction set that this processor has.
template <class Check>
void with_each_isa(Check check) {
  for (const IsaLevel level : {IsaLevel::kBaseline, IsaLevel::kAvx2, IsaLevel::kAvx512}) {
    limit_isa(level);
    if (isa_level() == level) check();
  }
}

}  // namespace footfall::test
