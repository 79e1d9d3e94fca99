#pragma once

#include "memory/findings/explanation.h"
#include "memory/findings/process_counts.h"
#include "memory/objects/code_facts.h"

namespace footfall {

// All that is known about one site, that is, one operand of one instruction on one object.
struct SiteEvidence : HotInstruction {
  CodePlace user_place;                // A finding gives this one.
  std::vector<uint64_t> place_misses;  // as in SiteCounts
  double fetched_share = 0;            // the fraction of a cache line that its accesses cover
  uint32_t access_bytes = 0;
  bool is_write = false;
  std::pair<uint64_t, uint32_t> operand;  // instruction address and access size; breaks ties
  Steps steps;
  InstructionFacts dependence;
};

// Identifies a place's loop by its source line, else its function, else a 256-byte range of code.
CodePlace loop_of(CodePlace place);

// Sets the pattern and the stride of each site.
void classify(std::span<SiteEvidence> sites, uint32_t cache_line_bytes);

}  // namespace footfall
