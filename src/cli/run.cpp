#include <algorithm>
#include "base/output.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/program_command.h"
#include "compat/profiler_files.h"
#include "selection/options.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class RunCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"run", "Run a program, and report on every memory access that it makes",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall run -- ./app input.dat\n"
            "  footfall run -o report.html -o report.json -o run.ffr -- ./app\n"
            "  footfall run --quick -- ./simulation\n"
            "  footfall run --attach 1234 --duration 10s\n"
            "  footfall run --cache L1=32K:8,L2=512K:8 --only-function solve -- ./app\n"
            "  footfall run --skip 1G --warmup 50M --limit 500M --stop-at-limit -- ./app\n"
            "  footfall run --config memcount_config.txt -- ./app\n"
            "\nThe report goes to standard error, and the exit status is the program's.\n"
            "Build the program with -g to see source lines.",
            true};
  }

  void add_options(OptionSet& options) override {
    options.add(
        repeatable({"Output", "-o,--output", "FILE", "Write a .html, .json, .txt or .ffr file",
                    [this](const std::string& path) { add_output(own_output(path)); }}));
    options.add(outputs_.format_option());
    options.add(outputs_.top_option());
    outputs_.add_strictness_options(options);
    add_simulation_options(options, request_.memory, request_.input);
    options.add(jobs_option(kSimulationOptions, request_.input));
    add_part_options(options, request_.input.selection);
    add_program_options(options, request_);
    add_engine_options(options, request_, false);
    options.excludes("--basic", "--alloc-fn", "{} names no objects, so {} does not go with it");
    options.add(
        text_option({"Program", "--config", "FILE",
                     "Also write MemSysExplorer's .pb files, with the configuration in FILE"},
                    config_path_));
    options.excludes(
        "--config", "--quick,--burst,--every",
        "the files that {} writes cannot be marked as a sample, which is all that {} gives");
  }

  int execute(std::vector<std::string> operands) override {
    request_.command = std::move(operands);
    request_.analyse = true;
    if (config_path_) take_config(*config_path_);
    const bool has_json =
        outputs_.has_json() || outputs_.format_on_standard_error() == ReportFormat::kJson;
    request_.memory.wants_small_scales = has_json;
    if (request_.build_dir && !request_.recording && !has_json)
      throw UsageError("--build-dir would have no effect: only JSON and recordings keep it");
    return run_program(std::move(request_), outputs_, [this](const RunOutcome& outcome) {
      const bool delivered = outputs_.deliver(outcome.report, outputs_.format_on_standard_error());
      if (!outputs_.quiet && outputs_.format_on_standard_error() != ReportFormat::kJson) {
        for (const std::string& note : outcome.notes) say(note);
      }
      return delivered;
    });
  }

 private:
  void add_output(const std::string& path) {
    if (!is_recording_path(path)) return outputs_.paths.push_back(path);
    if (request_.recording) throw UsageError("only one .ffr file can be written");
    request_.recording = path;
  }

  void take_config(const std::string& path) {
    Input input = open_file(path);
    const memsys::Config& config = request_.profiler.emplace(
        memsys::read_config(input, [](const std::string& text) { say("warning: " + text); }));
    // The command line has the last word.
    if (!request_.memory.line_size) request_.memory.line_size = config.cache_line_size;
    const std::vector<std::string> files = ProfilerFiles::paths_for(config, 0);
    if (files.size() == 2 && same_file(files[0], files[1])) {
      throw Error(path + ": pb_trace_output and pb_timeseries_output name the same file");
    }
    for (const std::string& file : files) {
      const size_t slash = file.rfind('/');
      if (slash != file.npos && slash > 0 && !is_folder(file.substr(0, slash))) {
        throw Error(path + ": its output goes to " + file.substr(0, slash) +
                    ", which is not a folder");
      }
      check_writable(file);
    }
    check_outputs(outputs_.paths, {path});
  }

  RunRequest request_;
  Outputs outputs_;
  std::optional<std::string> config_path_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace footfall::cli
