#include "session/what_ifs.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "session/report_job.h"

namespace footfall {

void check_replayable(const Sources& sources, const AnalysisOptions& options) {
  if (options.memory.what_ifs.empty()) return;
  for (const std::string& path : sources.paths()) {
    std::error_code ignored;
    if (path == "-" || !sources.is_of_files() || std::filesystem::is_other(path, ignored))
      throw UsageError("--what-if reads the recording again, so it must be a file, and " +
                       printable(path) + " is not");
  }
}

void add_what_ifs(const Sources& sources, const AnalysisOptions& options, Report& report) {
  const std::vector<WhatIf>& changes = options.memory.what_ifs;
  if (changes.empty()) return;
  const auto* const explanation = report.find<Explanation>();
  if (explanation == nullptr) throw UsageError("--what-if needs a recording of memory accesses");
  std::vector<LayoutChange> layouts;
  layouts.reserve(changes.size());
  for (const WhatIf& change : changes) layouts.push_back(layout_for(change, *explanation));

  AnalysisOptions again = options;
  again.memory.what_ifs.clear();
  again.memory.wants_small_scales = false;
  again.input.warn = [](const std::string&) {};
  std::vector<WhatIfReport> answers;
  for (size_t i = 0; i < changes.size(); ++i) {
    again.memory.layout_change = layouts[i];
    Sources replayed(sources.paths(), again.input);
    answers.push_back({changes[i].text, layouts[i].sizes,
                       report_on(replayed, again).get<MemoryReport>().counts,
                       doubt_about(layouts[i], report.get<MemoryReport>(), *explanation)});
  }
  report.add(std::move(answers));
}

}  // namespace footfall
