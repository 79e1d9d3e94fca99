// What `run` and `record` have in common.
#pragma once

#include <functional>

#include "cli/outputs.h"
#include "pipeline/live_run.h"

namespace footfall::cli {

// Checks the request, runs it, calls `conclude`, and returns the exit status. `conclude` says
// whether its outputs were written.
int run_program(RunRequest request, const Outputs& outputs,
                const std::function<bool(const RunOutcome&)>& conclude);

}  // namespace footfall::cli
