#pragma once

#include <map>
#include <utility>

#include "model/catalog.h"

namespace footfall {

// What the samples of code have shown of one instruction's accesses.
struct InstructionFacts {
  uint64_t samples = 0;
  uint64_t chained = 0;  // those whose address came from a chain of loads
  bool is_atomic = false;

  void add(const InstructionFacts& more) {
    samples += more.samples;
    chained += more.chained;
    is_atomic |= more.is_atomic;
  }
};

struct CodeFacts {
  // By the address and the function of an instruction. Different programs use the same addresses.
  std::map<std::pair<uint64_t, FunctionId>, InstructionFacts> instructions;
  uint64_t sampled_places = 0;              // as in SampleBuilder
  uint64_t prefetches_without_address = 0;  // among those
};

}  // namespace footfall
