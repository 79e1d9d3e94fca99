#include <set>
#include <utility>

#include "cli/common_options.h"
#include "cli/program_command.h"
#include "pipeline/stat_run.h"

namespace footfall::cli {

namespace {

class StatCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"stat", "Count events for a whole run, and for each region that it marks",
            "[options] -- PROGRAM [ARGUMENT...]",
            "  footfall stat -- ./app input.dat\n"
            "  footfall stat -e cycles,instructions,page-faults --repeat 10 -- ./app\n"
            "  footfall stat -o counts.json -- ./app\n"
            "\nThe counts go to standard error, and the exit status is the program's.\n"
            "`footfall doctor --events` lists the events of this machine.",
            true};
  }

  std::vector<Option> options() override {
    Options options = {
        repeatable({"Counting", "-e,--event", "EVENTS", "Names between commas",
                    [this](const std::string& list) { request_.add_events(list); }}),
        {"Counting", "--repeat", "N", "Run it N times, for the mean and the spread",
         [this](const std::string& value) {
           request_.repeat = count_of("--repeat", value, 1, 1'000'000);
         }},
        repeatable(
            {"Output", "-o,--output", "FILE", "Write a .html, .json or .txt file",
             [this](const std::string& path) { outputs_.paths.push_back(own_output(path)); }})};
    add_report_options(options, outputs_);
    options.back().help = "Regions to show (text: 12; JSON: all)";
    add_strictness_options(options, outputs_);
    options.back().help = "Fail if anything was dropped, or an event unavailable";
    options.push_back(environment_option(request_.environment));
    return options;
  }

  int execute(std::vector<std::string> operands) override {
    check_command(operands, outputs_, std::nullopt);
    request_.command = std::move(operands);
    const bool are_chosen = !request_.events.empty();
    StatRun run(std::move(request_));
    const Report report = run.run();
    const std::optional<Format> shown = outputs_.format_on_standard_error();
    bool succeeded = outputs_.deliver(report, shown);
    std::vector<Count> counts = report.counters.value_or(Counts{}).events;
    for (const RegionReport& region : report.regions)
      counts.insert(counts.end(), region.counts.events.begin(), region.counts.events.end());
    std::set<std::string> named;
    for (const Count& count : counts) {
      if (count.is_available() || !(are_chosen || outputs_.strict)) continue;
      if (!named.insert(count.name).second) continue;
      if (!shown) say("warning: " + count.name + " is unavailable: " + count.note);
      if (outputs_.strict && std::exchange(succeeded, false))
        say("failing because " + count.name + " is unavailable, as --strict asks");
    }
    const int status = run.wait_for_program();
    return succeeded ? status : kOwnFailure;
  }

 private:
  StatRequest request_;
  Outputs outputs_;
};

}  // namespace

std::unique_ptr<Command> make_stat_command() { return std::make_unique<StatCommand>(); }

}  // namespace footfall::cli
