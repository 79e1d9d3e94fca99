#include "base/error.h"
#include "branches/options.h"
#include "branches/views.h"
#include "cli/command.h"
#include "formats/registry/importers.h"
#include "report/writers.h"
#include "selection/options.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class BranchesCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"branches", "List the calls, instructions or packets of a branch trace",
            "[options] INPUT...",
            "  footfall record --branches -o app.ffr -- ./app && footfall branches app.ffr\n"
            "  footfall branches app.ffr --view instructions --last 40\n"
            "  footfall branches perf.data --view packets\n"
            "  footfall branches ptout.0 --sideband ptout.sideband\n"
            "  footfall branches raw.pt --elf app@0x555555554000\n"
            "\nIt reads recordings of branches or of accesses, and Intel PT from perf, from\n"
            "simple-pt or as raw bytes. Times are in microseconds."};
  }

  void add_options(OptionSet& options) override {
    options.add(choice_option<BranchView>(
        {"Output", "--view", "WHAT",
         "What to list: calls (the default), instructions, packets or summary"},
        {"calls", "instructions", "packets", "summary"}, listing_.view));
    options.add(count_option({"Output", "--last", "N",
                              "List only the last N lines, for example to see the path to a crash"},
                             listing_.last, 1));
    options.add(
        text_option({"Output", "-o,--output", "FILE",
                     "Write to this file. --format chooses its format, whatever its suffix"},
                    path_));
    options.add(choice_option<BranchListingOptions::Format>(
        {"Output", "--format", "FORMAT", "text (the default), json or csv"},
        {"text", "json", "csv"}, listing_.format));
    options.add(flag_option({"Output", "--absolute-time", "",
                             "Show the trace's own times, and not the time since its start"},
                            listing_.has_absolute_times));
    options.add(input_.only_for(
        {Use::kIntelPt},
        flag_option({"Output", "--ticks", "", "Show Intel PT's times in the processor's ticks"},
                    input_.wants_ticks)));
    outputs_.add_strictness_options(options);
    add_filter_options(options, input_.selection);
    add_input_options(options, input_);
    add_binary_options(options, "Input", input_);
    options.add(sideband_option(input_));
  }

  int execute(std::vector<std::string> operands) override {
    if (operands.empty()) throw UsageError("no input; name a file, or - for standard input");
    check_outputs({path_}, operands);
    check_outputs({path_}, input_.sidebands);
    const bool has_times =
        listing_.view == BranchView::kCalls || listing_.view == BranchView::kInstructions;
    if (!has_times && (listing_.has_absolute_times || input_.wants_ticks))
      throw UsageError("--absolute-time and --ticks would have no effect: that view has no times");
    outputs_.connect_to_terminal(input_);
    Sources sources(std::move(operands), input_);
    if (listing_.view == BranchView::kSummary) return summarise(sources);
    OutputFile file(path_);
    list_branches(sources, listing_, file);
    file.commit();
    return outputs_.warn_of(sources.losses().list()) ? 0 : kFailure;
  }

 private:
  int summarise(Sources& sources) {
    using enum BranchListingOptions::Format;
    if (listing_.last || listing_.format == kCsv)
      throw UsageError("--view summary takes neither --last nor --format csv");
    const Report report = summarise_branches(sources);
    replace_file(path_, listing_.format == kJson ? render_json(report, std::nullopt)
                                                 : render_text(report, outputs_.style_of(path_)));
    const bool has_shown_losses = listing_.format == kText && path_ == "-" && !outputs_.strict;
    return has_shown_losses || outputs_.warn_of(report.losses) ? 0 : kFailure;
  }

  BranchListingOptions listing_;
  InputOptions input_;
  Outputs outputs_;
  std::string path_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_branches_command() { return std::make_unique<BranchesCommand>(); }

}  // namespace footfall::cli
