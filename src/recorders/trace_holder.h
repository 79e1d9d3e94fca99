// Intel PT that stays on between commands. The kernel ends a trace with its last descriptor, so a
// process stays behind to hold the rings. Each user has at most one.
#pragma once

#include "recorders/request.h"

namespace footfall {

// Returns the holder's pid once it is tracing. Call it before any thread.
pid_t start_trace_holder(const BranchRequest& branches);

// Writes the files that the request names, if `dumps`; and then ends the holder, if `disables`.
RunOutcome ask_trace_holder(const RunRequest& request, bool dumps, bool disables);

}  // namespace footfall
