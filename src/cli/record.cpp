#include <footfall/footfall.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/program_command.h"
#include "metadata/rank.h"
#include "profile/options.h"
#include "selection/options.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class RecordCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"record", "Run a program, and save a recording to analyse later",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall record -o app.ffr -- ./app input.dat\n"
            "  footfall record --start-paused -- ./server\n"
            "  footfall record --samples --counters cycles,instructions -- ./app\n"
            "  footfall record --samples --attach 1234 --duration 10s\n"
            "  footfall record --timeline -- ./app\n"
            "  footfall record --branches --start-addr main -- ./app\n"
            "  mpirun -n 4 footfall record -o app.%r.ffr -- ./app\n"
            "  footfall report app.ffr\n"
            "\nA recording holds the names and source lines that it needs, so it can be read\n"
            "on another machine. It also holds the command line, paths and executed code.",
            true};
  }

  void add_options(OptionSet& options) override {
    options_ = &options;
    options.add(text_option({"Output", "-o,--output", "FILE",
                             "Write the recording here (default: footfall.ffr). %r stands for the "
                             "MPI rank, %p for the process id and %h for the host"},
                            path_));
    options.add({"Output", "--memory", "", "Record every memory access (the default)"});
    options.add(flag_option(
        {"Output", "--samples", "", "Record samples of the program's stacks, at native speed"},
        wants_samples_));
    options.add(flag_option(
        {"Output", "--timeline", "", "Record when each thread runs and waits, and what it calls"},
        request_.wants_timeline));
    options.add(flag_option(
        {"Output", "--branches", "", "Record every call and branch that the program takes"},
        wants_branches_));
    outputs_.add_strictness_options(options);
    options.add(flag_option({"With --timeline or --branches", "--all-cpus", "",
                             "Trace the whole machine while the program runs. This needs root"},
                            request_.follows_all));
    options.excludes("--branches", "--memory,--samples,--timeline",
                     "--branches combines with no other kind of recording; a recording made with "
                     "--memory already holds the branches");
    options.excludes("--memory", "--samples,--timeline", "{} and {} do not combine; record twice");
    options.excludes(
        "--branches", kPartOptions,
        "with --branches, a part of the run is chosen by --filter, --start-addr and --stop-addr");
    options.excludes("--samples,--timeline", kPartOptions,
                     "the options for a part of the run go with --memory");
    options.needs("--all-cpus", "--timeline,--branches",
                  "--all-cpus goes with --timeline or --branches");
    add_sampling_options(options, sampling_);
    add_branch_recording_options(options, branches_);
    add_part_options(options, request_.input.selection);
    add_program_options(options, request_);
    add_engine_options(options, request_, true);
    options.excludes("--attach", "--timeline",
                     "--timeline cannot attach; to trace processes that are already running, use "
                     "--all-cpus -- sleep 10");
    options.excludes("--samples,--timeline,--branches", "--delay,--quick,--burst,--every",
                     "{1} goes with --memory");
    options.excludes("--timeline,--branches", "--attach,--duration",
                     "{1} goes with --memory or --samples");
    options.excludes("--samples,--timeline,--branches", "--alloc-fn", "{1} goes with --memory");
    options.excludes("--samples,--timeline", "--engine,--isa",
                     "{} runs the program as it is, so {} would have no effect");
  }

  int execute(std::vector<std::string> operands) override {
    const std::string path = own_output(path_.value_or("footfall.ffr"));
    refuse_terminal(path, "a recording");
    if (path.ends_with(".json") || path.ends_with(".txt"))
      throw UsageError("`record` writes a recording, such as app.ffr; `run` writes " + path);
    sampling_.attach = request_.attach();
    request_.command = std::move(operands);
    request_.recording = path;
    if (wants_branches_)
      return record_branches(request_, branches_, path_ ? std::optional(path) : std::nullopt,
                             *options_, outputs_);
    if (request_.engine == EngineChoice::kPt) throw UsageError("--engine pt goes with --branches");
    if (wants_samples_) request_.sampling = sampling_;
    return run_program(request_, outputs_,
                       [&](const RunOutcome& outcome) { return conclude(outcome, path); });
  }

 private:
  std::string describe_content(const RunOutcome& outcome) const {
    if (!wants_samples_ && !request_.wants_timeline)
      return counted(outcome.recorded_accesses, "access");
    if (wants_samples_ && outcome.recorded_samples == 0) say("warning: there are no samples");
    if (request_.wants_timeline && outcome.recorded_events == 0)
      say("warning: there are no events");
    std::string events = request_.wants_timeline ? counted(outcome.recorded_events, "event") : "";
    if (!wants_samples_) return events;
    return events + (events.empty() ? "" : " and ") + counted(outcome.recorded_samples, "sample");
  }

  bool conclude(const RunOutcome& outcome, const std::string& path) const {
    for (const std::string& note : outcome.notes) {
      if (!outputs_.quiet) say("note: " + note);
    }
    const std::string what = describe_content(outcome);
    if (!outputs_.quiet && !outcome.failed) {
      const std::optional<Rank> rank = rank_in(outcome.report.metadata.environment);
      say("recorded " + what + " in " + short_bytes(outcome.recorded_bytes) +
          "; next: footfall report " + shell_words({path}) +
          (rank && rank->job_size != 1U ? ", with the other ranks' files" : ""));
    }
    return outputs_.deliver(outcome.report, std::nullopt);
  }

  const OptionSet* options_ = nullptr;
  SamplingOptions sampling_;
  bool wants_samples_ = false;
  bool wants_branches_ = false;
  BranchRequest branches_;
  RunRequest request_;
  Outputs outputs_;
  std::optional<std::string> path_;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace footfall::cli
