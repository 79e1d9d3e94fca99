#include "cli/report.h"

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "session/report_job.h"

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

int ReportCommand::execute(std::vector<std::string> operands) {
  if (operands.empty())
    throw UsageError("no input; name a recording or a trace, or - for standard input");
  Outputs& outputs = request_.outputs;
  if (outputs.paths.empty()) outputs.paths.emplace_back("-");
  request_.check_outputs(operands);
  request_.analysis.memory.wants_small_scales = outputs.has_json();
  warn_of_repeats(operands);
  outputs.connect_to_terminal(request_.analysis.input);
  Sources sources(std::move(operands), request_.analysis.input);
  return outputs.deliver(analyse(sources, request_.analysis), std::nullopt) ? 0 : kFailure;
}

Report ReportCommand::analyse(Sources& sources, const AnalysisOptions& options) {
  return report_on(sources, options);
}

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace footfall::cli
