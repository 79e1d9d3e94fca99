#include <footfall/footfall.h>

#include <algorithm>

#include "base/text.h"
#include "capture/perf/run_counters.h"
#include "cli/branch_recording.h"
#include "cli/common_options.h"
#include "cli/program_command.h"
#include "metadata/rank.h"
#include "pipeline/native_run.h"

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
            "  footfall record --samples --attach 1234 -- sleep 10\n"
            "  footfall record --timeline -- ./app\n"
            "  footfall record --branches --start-addr main -- ./app\n"
            "  mpirun -n 4 footfall record -o app.%r.ffr -- ./app\n"
            "  footfall report app.ffr\n"
            "\nA recording holds the names and source lines that it needs, so it can be read\n"
            "on another machine. It also holds the command line, paths and executed code.",
            true};
  }

  std::vector<Option> options() override {
    Options options = {
        {"Output", "-o,--output", "FILE", "Default: footfall.ffr; %r is the rank, %p pid, %h host",
         [this](const std::string& path) {
           path_given_ = true;
           path_ = path;
         }},
        {"Output", "--memory", "", "Record every memory access (the default)",
         [this](const std::string&) { wants_memory_ = true; }},
        {"Output", "--samples", "", "Record samples of its stacks instead",
         [this](const std::string&) { wants_samples_ = true; }},
        {"Output", "--timeline", "", "Or when each thread ran, waited and called what",
         [this](const std::string&) { native_.wants_timeline = true; }},
        {"Output", "--branches", "", "Or every call and branch that it takes",
         [this](const std::string&) { wants_branches_ = true; }}};
    add_strictness_options(options, outputs_);
    options.push_back({"With --timeline or --branches", "--all-cpus", "",
                       "Trace the whole machine meanwhile; needs root",
                       [this](const std::string&) { native_.follows_all = true; }});
    add_sampling_options(options);
    branches_.add_options(options);
    add_part_options(options, request_.analysis.selection);
    add_program_options(options, request_);
    return options;
  }

  int execute(std::vector<std::string> operands) override {
    path_ = own_output(path_);
    refuse_terminal(path_, "a recording");
    if (path_.ends_with(".json") || path_.ends_with(".txt")) {
      throw UsageError("`record` writes a recording, such as app.ffr; `run` writes " + path_);
    }
    request_.command = std::move(operands);
    request_.recording = path_;
    if (!sampling_option_.empty() && !wants_samples_)
      throw UsageError(sampling_option_ + " goes with --samples");
    if (wants_branches_) return record_branches();
    if (!branches_.any_option().empty())
      throw UsageError(branches_.any_option() + " goes with --branches");
    if (native_.follows_all && !native_.wants_timeline)
      throw UsageError("--all-cpus goes with --timeline or --branches");
    if (wants_samples_ || native_.wants_timeline) return record_natively();
    return run_program(std::move(request_), outputs_, [this](const RunOutcome& outcome) {
      return conclude(outcome, counted(outcome.recorded_accesses, "access"));
    });
  }

 private:
  void add_sampling_options(Options& options) {
    const auto add = [&](const char* names, const char* value_name, const char* help, auto take) {
      options.push_back({"With --samples", names, value_name, help,
                         [this, names, take](const std::string& value) {
                           sampling_option_ = split(names, ',').back();
                           take(value);
                         }});
    };
    add("-e,--event", "EVENT", "What triggers a sample (default: cpu-clock)",
        [this](const std::string& value) {
          const std::vector<std::string> names = split_events(value);
          if (names.size() != 1)
            throw UsageError("--event: name one event; --counters reads others at each sample");
          sampling_.event = names[0];
        });
    add("--frequency", "HZ", "Samples a second of each thread (default: 1000)",
        [this](const std::string& value) {
          sampling_.frequency = count_of("--frequency", value, 1, UINT32_MAX);
        });
    add("--period", "N", "Instead, sample every N events or nanoseconds",
        [this](const std::string& value) {
          sampling_.period = count_of("--period", value, 1, INT64_MAX);
        });
    add("--counters", "EVENTS", "Also read these at each sample", [this](const std::string& value) {
      for (std::string& name : split_events(value)) {
        if (std::ranges::count(sampling_.counters, name) == 0)
          sampling_.counters.push_back(std::move(name));
      }
      if (sampling_.counters.empty() || sampling_.counters.size() >= FOOTFALL_MAX_EVENTS)
        throw UsageError("--counters: name from 1 to 15 events");
    });
    options.back().is_repeatable = true;
    add("--stack-bytes", "N", "Of the stack to unwind, up to 63K (default: 32K)",
        [this](const std::string& value) {
          sampling_.stack_bytes = parse_bytes(value);
          if (sampling_.stack_bytes.value_or(UINT64_MAX) > SamplingOptions::kMostStackBytes)
            throw UsageError("--stack-bytes: " + excerpt(value) + " is not a size up to 63K");
        });
    add("--attach", "PID", "Sample that, until it or PROGRAM ends, or Ctrl-C",
        [this](const std::string& value) {
          sampling_.attach = count_of("--attach", value, 1, INT32_MAX);
        });
  }

  int record_branches() {
    if (wants_memory_ || wants_samples_ || native_.wants_timeline)
      throw UsageError(
          "--branches combines with no other kind of recording; one of --memory has the branches "
          "too");
    if (!request_.analysis.selection.is_everything() || request_.stop_at_limit)
      throw UsageError(
          "with --branches, a part of the run is chosen by --filter, --start-addr and --stop-addr");
    return branches_.execute(std::move(request_), path_given_ ? std::optional(path_) : std::nullopt,
                             native_.follows_all, outputs_);
  }

  int record_natively() {
    if (wants_memory_) {
      throw UsageError(std::string("--memory and ") +
                       (wants_samples_ ? "--samples" : "--timeline") +
                       " do not combine; record twice");
    }
    if (sampling_.attach && native_.wants_timeline)
      throw UsageError("--timeline cannot attach; --all-cpus -- sleep 10 takes in what is running");
    if (sampling_.attach && request_.environment == EnvironmentPolicy::kSafe)
      throw UsageError("--env safe would have no effect: --attach reads no environment");
    if (sampling_.period && sampling_.frequency)
      throw UsageError("give --period or --frequency, not both");
    if (!request_.analysis.selection.is_everything() || request_.stop_at_limit)
      throw UsageError("the options for a part of the run go with --memory");
    if (sampling_.attach && request_.command.empty()) {
      check_recording_output(path_, {});
    } else {
      check_command(request_.command, outputs_, path_);
    }
    if (wants_samples_) native_.sampling = sampling_;
    NativeRun run(std::move(request_), native_);
    const RunOutcome outcome = run.run();
    for (const std::string& note : outcome.notes) {
      if (!outputs_.quiet) say("note: " + note);
    }
    if (wants_samples_ && outcome.recorded_samples == 0) say("warning: there are no samples");
    if (native_.wants_timeline && outcome.recorded_events == 0) say("warning: there are no events");
    std::string what = native_.wants_timeline ? counted(outcome.recorded_events, "event") : "";
    if (wants_samples_)
      what += (what.empty() ? "" : " and ") + counted(outcome.recorded_samples, "sample");
    const bool succeeded = conclude(outcome, what) && !outcome.failed;
    const int status = run.wait_for_program();
    return succeeded ? status : kOwnFailure;
  }

  bool conclude(const RunOutcome& outcome, const std::string& what) const {
    if (!outputs_.quiet && !outcome.failed) {
      const std::optional<Rank> rank = rank_in(outcome.report.metadata.environment);
      say("recorded " + what + " in " + short_bytes(outcome.recorded_bytes) +
          "; next: footfall report " + shell_words({path_}) +
          (rank && rank->job_size != 1U ? ", with the other ranks' files" : ""));
    }
    return outputs_.deliver(outcome.report, std::nullopt);
  }

  NativeRequest native_;
  SamplingOptions sampling_;
  std::string sampling_option_;  // the last that was given
  bool wants_memory_ = false;
  bool wants_samples_ = false;
  bool wants_branches_ = false;
  BranchRecording branches_;
  RunRequest request_;
  Outputs outputs_;
  std::string path_ = "footfall.ffr";
  bool path_given_ = false;
};

}  // namespace

std::unique_ptr<Command> make_record_command() { return std::make_unique<RecordCommand>(); }

}  // namespace footfall::cli
