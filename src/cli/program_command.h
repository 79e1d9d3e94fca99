// What the commands that run a program have in common.
#pragma once

#include <functional>

#include "cli/command.h"
#include "recorders/request.h"
#include "session/outputs.h"

namespace footfall::cli {

// Throws unless there is a program, and the outputs can be written and are none of its files.
void check_command(const std::vector<std::string>& command, const Outputs& outputs,
                   const std::optional<std::string>& recording);

// Checks the request, runs it, calls `conclude`, and returns the exit status. `conclude` says
// whether its outputs were written.
int run_program(RunRequest request, const Outputs& outputs,
                const std::function<bool(const RunOutcome&)>& conclude);

// `record --branches`, which chooses an engine. `path` is that of -o, if it was given.
int record_branches(RunRequest request, BranchRequest branches,
                    const std::optional<std::string>& path, const OptionSet& options,
                    const Outputs& outputs);

}  // namespace footfall::cli
