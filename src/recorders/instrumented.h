#pragma once

#include "recorders/run.h"

namespace footfall {

// Runs a program under instrumentation, and analyses or records its execution, or both.
RunOutcome record_instrumented(Run& run);

}  // namespace footfall
