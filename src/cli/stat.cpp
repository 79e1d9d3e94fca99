#include <set>
#include <utility>

#include "cli/command.h"
#include "cli/program_command.h"
#include "model/counts.h"
#include "selection/options.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class StatCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"stat", "Count events for a whole run, and for each region that it marks",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall stat -- ./app input.dat\n"
            "  footfall stat -e cycles,instructions,page-faults --repeat 10 -- ./app\n"
            "  footfall stat --attach 1234 --duration 10s\n"
            "  footfall stat -o counts.json -- ./app\n"
            "\nThe counts go to standard error, and the exit status is the program's.\n"
            "`footfall doctor --events` lists the events of this machine.",
            true};
  }

  void add_options(OptionSet& options) override {
    add_counting_options(options, counting_);
    add_watch_options(options, request_.watch);
    options.excludes("--repeat", "--attach,--duration",
                     "{} runs the program to its end several times, so {} does not go with it");
    options.add(repeatable(
        {"Output", "-o,--output", "FILE", "Write a .html, .json or .txt file",
         [this](const std::string& path) { outputs_.paths.push_back(own_output(path)); }}));
    options.add(outputs_.format_option());
    options.add(outputs_.top_option("Show N regions (default: 12 in text, all in JSON)"));
    outputs_.add_strictness_options(options);
    options["--strict"].help = "Fail if anything was dropped, or if an event is unavailable";
    options.add(environment_option(request_.environment));
  }

  int execute(std::vector<std::string> operands) override {
    request_.command = std::move(operands);
    request_.counting = counting_;
    return run_program(std::move(request_), outputs_,
                       [this](const RunOutcome& outcome) { return deliver(outcome.report); });
  }

 private:
  bool deliver(const Report& report) const {
    const bool are_chosen = !counting_.events.empty();
    const std::optional<ReportFormat> shown = outputs_.format_on_standard_error();
    bool succeeded = outputs_.deliver(report, shown);
    std::vector<Count> counts = report.get<CounterReport>().whole.events;
    for (const RegionReport& region : report.get<std::vector<RegionReport>>())
      counts.insert(counts.end(), region.counts.events.begin(), region.counts.events.end());
    std::set<std::string> named;
    for (const Count& count : counts) {
      if (count.is_available() || !(are_chosen || outputs_.strict)) continue;
      if (!named.insert(count.name).second) continue;
      if (!shown) say("warning: " + count.name + " is unavailable: " + count.note);
      if (outputs_.strict && std::exchange(succeeded, false))
        say("failing because " + count.name + " is unavailable, as --strict asks");
    }
    return succeeded;
  }

  RunRequest request_;
  CountingOptions counting_;
  Outputs outputs_;
};

}  // namespace

std::unique_ptr<Command> make_stat_command() { return std::make_unique<StatCommand>(); }

}  // namespace footfall::cli
