// The figures of a fault. Each is taken from just the code and the data that the fault names.
#pragma once

#include <span>

#include "memory/findings/findings.h"

namespace footfall {

// Which of a cell's misses a fault accounts for.
enum class Blame { kAll, kAllButCold, kConflicts, kCapacity };

// Cells that miss for one reason. They become a fault if they miss often enough.
struct Suspect {
  struct Cell {
    const Evidence* evidence = nullptr;
    Blame blame{};

    uint64_t misses(size_t level) const;
  };

  FindingKind kind{};
  std::vector<Cell> cells;

  uint64_t misses(size_t level) const;
};

// The suspect must have misses at `level`.
Fault measure_fault(const Suspect& suspect, size_t level, const ProcessEvidence& process,
                    const MemoryReport& memory);

// For the sites of one object.
Fault measure_sharing(std::span<const ProcessEvidence::SharedSite* const> sites);

}  // namespace footfall
