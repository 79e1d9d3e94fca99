#include <algorithm>

#include "cli/common_options.h"
#include "cli/program_command.h"

namespace footfall::cli {

namespace {

class RunCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"run", "Run a program, and report on every memory access that it makes",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall run -- ./app input.dat\n"
            "  footfall run -o report.json -o run.ffr -- ./app\n"
            "  footfall run --cache L1=32K:8,L2=512K:8 --only-function solve -- ./app\n"
            "  footfall run --skip 1G --warmup 50M --limit 500M --stop-at-limit -- ./app\n"
            "\nThe report goes to standard error, and the exit status is the program's.\n"
            "Build the program with -g to see source lines.",
            true};
  }

  std::vector<Option> options() override {
    Options options = {{"Output", "-o,--output", "FILE",
                        "Write a .txt, .json or .ffr file (repeatable)",
                        [this](const std::string& path) { add_output(path); }}};
    add_report_options(options, outputs_);
    add_strictness_options(options, outputs_);
    add_simulation_options(options, request_.analysis);
    add_part_options(options, request_.analysis.selection);
    add_program_options(options, request_);
    return options;
  }

  int execute(std::vector<std::string> operands) override {
    request_.command = std::move(operands);
    request_.analyse = true;
    return run_program(std::move(request_), outputs_, [this](const RunOutcome& outcome) {
      return outputs_.deliver(outcome.report, format_on_standard_error());
    });
  }

 private:
  void add_output(const std::string& path) {
    if (!is_recording_path(path)) return outputs_.paths.push_back(path);
    if (request_.recording) throw UsageError("only one .ffr file can be written");
    request_.recording = path;
  }

  // The text report is shown unless it is going somewhere else.
  std::optional<Format> format_on_standard_error() const {
    const auto takes_its_place = [this](const std::string& path) {
      return path == "-" || outputs_.format_of(path) == Format::kText;
    };
    if (outputs_.quiet || std::ranges::any_of(outputs_.paths, takes_its_place)) return std::nullopt;
    return outputs_.paths.empty() ? outputs_.format.value_or(Format::kText) : Format::kText;
  }

  RunRequest request_;
  Outputs outputs_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace footfall::cli
