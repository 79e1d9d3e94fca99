#include "cli/report.h"

#include <filesystem>
#include <set>

#include "base/text.h"
#include "cli/common_options.h"
#include "pipeline/file_report.h"

namespace footfall::cli {

namespace {

// As when two patterns of the shell overlap.
void warn_of_repeats(const std::vector<std::string>& paths) {
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    if (seen.insert(std::filesystem::canonical(path, error)).second || error) continue;
    return say("warning: " + printable(path) + " is given more than once, and counts each time");
  }
}

}  // namespace

CommandInfo ReportCommand::info() const {
  return {"report", "Analyse recordings, traces, profiles and timelines", "[options] INPUT...",
          "  footfall report app.ffr\n"
          "  footfall report app.ffr --cache L1=64K:4,L2=4M:16 --format json\n"
          "  footfall report trace.csv.gz -o report.html -o report.json\n"
          "  footfall report huge.ffr --estimate 0.01\n"
          "  footfall report job.*.ffr\n"
          "  footfall report drmemtrace.app.1234.dir\n"
          "  footfall report perf.data --annotate solve\n"
          "  footfall report counters-profile.xml toc.xml\n"
          "  footfall report lttng-traces/session -o timeline.html\n"
          "\nInputs are recognised by content, compressed or not; - is standard input.\n"
          "They may be from footfall, MemSysExplorer, drmemtrace, ChampSim, lackey, Pin,\n"
          "Dinero, Ramulator, DRAMsim3, gem5, perf, xctrace, LTTng or simple-pt.\n"
          "A text trace has lines of timestamp,addr,op,size, such as 17,0x7f00,R,8."};
}

std::vector<Option> ReportCommand::options() {
  Options options = {
      repeatable({"Output", "-o,--output", "FILE", "Write a .html, .json or .txt file",
                  [this](const std::string& path) { outputs_.paths.push_back(path); }})};
  add_report_options(options, outputs_);
  add_strictness_options(options, outputs_);
  add_simulation_options(options, analysis_);
  options.push_back({options.back().group, "--estimate", "RATE",
                     "Only a miss curve, from that share of lines, as 0.01",
                     [this](const std::string& value) { analysis_.estimate = parse_rate(value); }});
  add_part_options(options, analysis_.selection);
  add_filter_options(options, analysis_.selection);
  add_profile_options(options, analysis_.profile);
  options.push_back({options.back().group, "--annotate", "FUNCTION",
                     "Show its hot instructions beside their source",
                     [this](const std::string& value) { analysis_.profile.annotate = value; }});
  add_timeline_options(options, analysis_.timeline);
  add_input_options(options, analysis_);
  options.push_back(sideband_option("Input", analysis_.branches));
  return options;
}

int ReportCommand::execute(std::vector<std::string> operands) {
  if (operands.empty())
    throw UsageError("no input; name a recording or a trace, or - for standard input");
  if (analysis_.estimate &&
      (analysis_.tlb || outputs_.top || analysis_.profile.event || analysis_.profile.annotate))
    throw UsageError(
        "--estimate gives only a miss curve, so --tlb, --top, --event and --annotate do not go "
        "with it");
  if (outputs_.paths.empty()) outputs_.paths.emplace_back("-");
  check_outputs(outputs_.paths, operands);
  outputs_.check_formats(outputs_.paths);
  warn_of_repeats(operands);
  for (const std::string& path : outputs_.paths)
    analysis_.timeline.wants_picture |= outputs_.format_of(path) == Format::kHtml;
  connect_to_terminal(analysis_, outputs_);
  Sources sources(std::move(operands), analysis_);
  return outputs_.deliver(analyse(sources), std::nullopt) ? 0 : kFailure;
}

Report ReportCommand::analyse(Sources& sources) { return report_on(sources); }

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace footfall::cli
