// Says in sentences why a program waits. docs/waits.md has the rules.
#pragma once

#include "timeline/parallelism.h"
#include "timeline/repeated_calls.h"

namespace footfall {

struct FindingEvidence {
  const Parallelism& parallelism;
  const RepeatedCalls& repeated_calls;
  bool is_one_program;
};

// Fills the report's findings and its summary, from its waits and processes.
void add_findings(const FindingEvidence& evidence, TimelineReport& timeline);

}  // namespace footfall
