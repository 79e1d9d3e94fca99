// Answers each --what-if by one more pass over the inputs.
#pragma once

#include "session/analysis.h"

namespace footfall {

// Throws UsageError if there is a change to try, and an input cannot be read twice.
void check_replayable(const Sources& sources, const AnalysisOptions& options);

// `report` is that of the inputs as they are. Throws UsageError before any pass if a change does
// not fit its types.
void add_what_ifs(const Sources& sources, const AnalysisOptions& options, Report& report);

}  // namespace footfall
