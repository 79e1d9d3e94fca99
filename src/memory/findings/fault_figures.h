// Computes a fault's figures, from only the code and the data that the fault names.
#pragma once

#include <span>

#include "memory/findings/findings.h"

namespace footfall {

// Which of a site's misses a fault accounts for.
enum class Blame { kAll, kAllButCold, kConflicts, kCapacity };

// Sites that miss for the same reason. They become a fault if they miss often enough.
struct FindingCandidate {
  struct BlamedSite {
    const SiteEvidence* evidence = nullptr;
    Blame blame{};

    uint64_t misses(size_t level) const;
  };

  FindingKind kind{};
  std::vector<BlamedSite> sites;

  uint64_t misses(size_t level) const;
};

// The suspect must have misses at `level`.
Fault measure_fault(const FindingCandidate& suspect, size_t level, const ProcessEvidence& process,
                    const MemoryReport& memory);

// All the sites must access the same object.
Fault measure_sharing(std::span<const ProcessEvidence::SharedSite* const> sites);

}  // namespace footfall
