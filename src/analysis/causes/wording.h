// The sentences of findings: the place, the object, the evidence and the usual cure.
#pragma once

#include <set>

#include "analysis/causes/patterns.h"

namespace footfall {

// Cells that miss for one reason.
struct Fault {
  FindingKind kind{};
  const Evidence* worst = nullptr;
  uint64_t worst_share = 0;  // its part of `misses`
  std::set<size_t> objects{};
  std::vector<uint64_t> misses{};      // by level: those that it accounts for,
  std::vector<uint64_t> all_misses{};  // and all of its cells'
  size_t level = 0;                    // the one to speak of
};

std::string describe(const Fault& fault, const MemoryReport& memory,
                     const Explanation& explanation);
std::string describe(const SharingReport& sharing, const MemoryReport& memory,
                     const Explanation& explanation);

}  // namespace footfall
