// Computes a fault's figures, from only the code and the data that the fault names.
#pragma once

#include <span>

#include "memory/findings/findings.h"

namespace footfall {

// Which of a site's misses a fault accounts for.
enum class Blame { kAll, kAllButCold, kConflicts, kCapacity, kStreams, kWalks, kRefaults };

// Sites that miss for the same reason. They become a fault if they miss often enough.
struct FindingCandidate {
  struct BlamedSite {
    const SiteEvidence* evidence = nullptr;
    Blame blame{};
    uint64_t stall_ns = 0;

    uint64_t misses(size_t level) const;
  };

  FindingKind kind{};
  std::vector<BlamedSite> sites;

  uint64_t misses(size_t level) const;
  uint64_t stall_ns() const;
  uint64_t sum_of(Metric metric) const;
};

// What a miss at each level adds to an access's latency.
std::vector<double> miss_penalties(const MemoryReport& memory);

uint64_t blamed_stall(const SiteEvidence& site, Blame blame, std::span<const double> penalties);

// The suspect must have a stall.
Fault measure_fault(const FindingCandidate& suspect, size_t level, const ProcessEvidence& process,
                    const MemoryReport& memory);

// All the sites must access the same object.
Fault measure_sharing(std::span<const ProcessEvidence::SharedSite* const> sites);

}  // namespace footfall
