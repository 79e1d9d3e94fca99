#include "cli/program_command.h"

#include <filesystem>

#include "recorders/recorders.h"

namespace footfall::cli {

namespace {

void check_files(std::vector<std::string> inputs, const Outputs& outputs,
                 const std::optional<std::string>& recording) {
  outputs.check_formats(outputs.paths, outputs.format_on_standard_error());
  if (outputs.top && outputs.quiet && outputs.paths.empty())
    throw UsageError("--top would have no effect: with --quiet, no report is shown");
  check_outputs(outputs.paths, inputs);
  inputs.insert(inputs.end(), outputs.paths.begin(), outputs.paths.end());
  if (recording) check_recording_output(*recording, inputs);
}

}  // namespace

void check_command(const std::vector<std::string>& command, const Outputs& outputs,
                   const std::optional<std::string>& recording) {
  if (command.empty()) throw UsageError("no program to run; name it after --");
  std::vector<std::string> inputs = {find_program(command[0])};
  for (size_t i = 1; i < command.size(); ++i) {
    if (std::error_code ignored; std::filesystem::exists(command[i], ignored))
      inputs.push_back(command[i]);
  }
  check_files(std::move(inputs), outputs, recording);
}

int run_program(RunRequest request, const Outputs& outputs,
                const std::function<bool(const RunOutcome&)>& conclude) {
  if (request.attach() && request.environment == EnvironmentPolicy::kSafe)
    throw UsageError("--env safe would have no effect: --attach reads no environment");
  if (request.attach() && request.command.empty()) {
    check_files({}, outputs, request.recording);
  } else {
    check_command(request.command, outputs, request.recording);
  }
  outputs.connect_to_terminal(request.input);
  Run run(std::move(request));
  bool succeeded = false;
  try {
    const RunOutcome outcome = record(run);
    succeeded = conclude(outcome) && !outcome.failed;
  } catch (const LaunchError&) {
    throw;
  } catch (const Error& error) {
    if (run.program.pid() <= 0) throw;
    say(error.what());
  } catch (const std::bad_alloc&) {
    say("out of memory; the program runs on");
  }
  const int status = run.wait_for_exit();
  return succeeded ? status : kOwnFailure;
}

}  // namespace footfall::cli
