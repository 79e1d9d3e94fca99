#pragma once

#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "pipeline/file_report.h"

namespace footfall::test {

// Takes `bytes` all the way to both reports. Only an Error may stop it, and the parts must add up.
inline void analyse(std::string_view bytes, std::optional<InputFormat> format,
                    const Selection& selection = {}) {
  AnalysisOptions options;
  options.input_format = format;
  options.selection = selection;
  options.caches = parse_caches("L1=1K:2,L2=6K:32");
  options.jobs = 1;
  Sources sources(Input::from_memory("fuzz", bytes), options);
  try {
    const Report report = report_on(sources);
    render_text(report, {});
    render_json(report, {});
    const MemoryReport memory = report.memory.value_or(MemoryReport{});
    uint64_t accesses = 0;
    for (const FunctionReport& row : memory.functions) accesses += row.cost.reads + row.cost.writes;
    if (accesses != memory.totals.accesses()) std::abort();
  } catch (const Error&) {
    return;
  }
}

}  // namespace footfall::test
