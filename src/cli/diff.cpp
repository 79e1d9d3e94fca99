#include "session/diff.h"

#include "base/error.h"
#include "base/output.h"
#include "cli/command.h"
#include "formats/registry/importers.h"
#include "report/diff/writers.h"
#include "selection/options.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

constexpr int kGateTripped = 3;

class DiffCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"diff", "Compare two runs, and optionally fail if a metric has grown",
            "[options] OLD NEW",
            "  footfall diff before.ffr after.ffr\n"
            "  footfall diff main.json pr.json --fail-above instructions=1\n"
            "  footfall diff main.json pr.ffr --fail-above L2.misses=5\n"
            "\nEach input is a recording, a trace or a JSON report. Metrics are instructions,\n"
            "stall_ns, reads, footprint_lines, L1.misses, L1.writebacks and so on,\n"
            "the events of `footfall stat`, and a region's, as in region:solve:L1.misses.\n"
            "A sampled profile has the metric total_weight, and one for each counter.\n"
            "With --fail-above, the exit status is 3 if the metric has grown too much, or if\n"
            "either run failed or is incomplete."};
  }

  void add_options(OptionSet& options) override {
    options.add(
        text_option({"Output", "-o,--output", "FILE", "Write a .txt or .json file"}, output_));
    options.add(
        repeatable({"Output", "--fail-above", "METRIC=PERCENT",
                    "Exit with status 3 if METRIC has grown by more than PERCENT",
                    [this](const std::string& value) { gates_.push_back(parse_gate(value)); }}));
    options.add(outputs_.format_option({"text", "json"}));
    options.add(
        outputs_.top_option("Show N functions and N objects (default: 8 in text, all in JSON)"));
    outputs_.add_strictness_options(options);
    add_simulation_options(options, analysis_.memory, analysis_.input);
    add_part_options(options, analysis_.input.selection);
    add_profile_options(options, analysis_.profile, analysis_.input);
    add_input_options(options, analysis_.input);
  }

  int execute(std::vector<std::string> operands) override {
    if (operands.size() != 2) throw UsageError("name two inputs: the old one and the new one");
    if (operands[0] == "-" && operands[1] == "-")
      throw UsageError("only one input can be standard input");
    check_outputs({output_}, operands);
    outputs_.check_formats({output_});
    const ReportFormat format = outputs_.format_of(output_);
    if (format == ReportFormat::kHtml)
      throw UsageError(output_ + ": a comparison is .txt or .json");
    outputs_.connect_to_terminal(analysis_.input);

    const Comparison comparison = compare_files(operands[0], operands[1], analysis_, gates_);
    replace_file(output_, format == ReportFormat::kJson
                              ? render_json(comparison, outputs_.top)
                              : render_text(comparison, outputs_.style_of(output_)));
    const bool is_tolerated = outputs_.warn_of(comparison.losses);
    bool has_tripped = false;
    for (const Verdict& gate : comparison.gates) {
      if (!gate.has_passed && !(format == ReportFormat::kText && is_terminal(output_)))
        say(gate.reason);
      has_tripped |= !gate.has_passed;
    }
    return has_tripped ? kGateTripped : is_tolerated ? 0 : kFailure;
  }

 private:
  AnalysisOptions analysis_;
  Outputs outputs_;
  std::string output_ = "-";
  std::vector<Gate> gates_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace footfall::cli
