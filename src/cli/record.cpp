#include "base/text.h"
#include "cli/common_options.h"
#include "cli/program_command.h"

namespace footfall::cli {

namespace {

class RecordCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"record", "Run a program, and save a recording to analyse later",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall record -o app.ffr -- ./app input.dat\n"
            "  footfall record --start-paused -- ./server\n"
            "  footfall report app.ffr\n"
            "\nA recording holds the names and source lines that it needs, so it can be read\n"
            "on another machine. It also holds the command line, paths and executed code.",
            true};
  }

  std::vector<Option> options() override {
    Options options = {{"Output", "-o,--output", "FILE", "The recording (default: footfall.ffr)",
                        [this](const std::string& path) {
                          if (path_given_) throw UsageError("only one .ffr file can be written");
                          path_given_ = true;
                          path_ = path;
                        }},
                       {"Output", "--memory", "", "Record every memory access (the default)",
                        [](const std::string&) {}}};
    add_strictness_options(options, outputs_);
    add_part_options(options, request_.analysis.selection);
    add_program_options(options, request_);
    return options;
  }

  int execute(std::vector<std::string> operands) override {
    refuse_terminal(path_, "a recording");
    if (path_.ends_with(".json") || path_.ends_with(".txt")) {
      throw UsageError("`record` writes a recording, such as app.ffr; `run` writes " + path_);
    }
    request_.command = std::move(operands);
    request_.recording = path_;
    return run_program(std::move(request_), outputs_, [this](const RunOutcome& outcome) {
      if (!outputs_.quiet && !outcome.failed) {
        say("recorded " + counted(outcome.recorded_accesses, "access") + " in " +
            short_bytes(outcome.recorded_bytes) + "; next: footfall report " +
            shell_words({path_}));
      }
      return outputs_.deliver(outcome.report, std::nullopt);
    });
  }

 private:
  RunRequest request_;
  Outputs outputs_;
  std::string path_ = "footfall.ffr";
  bool path_given_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace footfall::cli
