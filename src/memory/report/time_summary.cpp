#include "memory/report/time_summary.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "memory/report/bursts.h"

namespace footfall {

namespace {

// A shorter time in system calls counts as none, so that two runs give the same report.
constexpr uint64_t kLeastSystemNs = 20'000'000;

}  // namespace

void add_time(const MemoryConfig& config, const Catalog& catalog, const CodeTimes& code,
              const RunMetadata& metadata, MemoryReport& memory) {
  constexpr uint64_t kUsualInstructionsForAccess = 3;
  TimeReport& time = memory.time.emplace(TimeReport{config.costs, memory.counts.at("stall_ns")});
  time.has_code = !code.empty();
  std::map<std::array<std::string_view, 3>, uint64_t> by_name;
  for (const auto& [id, ns] : code) {
    const Function& function = catalog.function(id);
    by_name[{function.name, function.module, function.file}] = ns;
    time.code_ns += ns;
  }
  for (FunctionReport& row : memory.functions)
    row.code_ns = by_name[{row.name, row.module, row.file}];
  const Totals& totals = memory.totals;
  if (!time.has_code) {
    time.code_ns = usual_code_ns(
        config.costs, totals.accesses() + (memory.has_instructions
                                               ? totals.instructions
                                               : kUsualInstructionsForAccess * totals.accesses()));
  }
  time.may_hide_waits = metadata.system_time && metadata.system_time->has_outside_source;
  if (!metadata.system_time || !metadata.selection.empty()) return;
  constexpr uint64_t kLongestRunNs = uint64_t{1} << 52;
  const double cores = metadata.machine ? std::max(metadata.machine->cores, 1U) : 1;
  const double busy = std::min({metadata.system_time->busy_threads, cores, 1024.0});
  time.has_system_time = true;
  if (metadata.system_time->ns <
      std::max(kLeastSystemNs, time.predicted_ns() / 20 / static_cast<uint64_t>(busy)))
    return;
  time.system_ns = std::min(metadata.system_time->ns, kLongestRunNs);
  time.summed_system_ns = std::llround(static_cast<double>(time.system_ns) * busy);
}

std::string time_in_words(const TimeReport& time, const RunMetadata& metadata) {
  constexpr uint64_t kSmallShare = 10;  // 1/N of the run
  const uint64_t whole = std::max<uint64_t>(time.whole_ns(), 1);
  const auto share = [whole](uint64_t part) {
    return part * 100 < whole ? std::string("under 1%")
                              : fmt::format("about {}%", (100 * part + whole / 2) / whole);
  };
  const std::string_view costs = time.costs.is_calibrated
                                     ? "predicted from calibrated costs"
                                     : "predicted from default costs (to measure your machine's, "
                                       "run `footfall doctor --calibrate`)";
  if (!time.has_code)
    return fmt::format("Memory stalls: about {}, {}.", short_time(time.stall_ns), costs);
  const double margin = metadata.bursts ? time_share_margin(time) : 0;
  std::string text =
      fmt::format("Waiting for memory: {}{} of {} ({} of {}), {}.", share(time.stall_ns),
                  metadata.bursts ? fmt::format(" +-{:.0f}", std::ceil(100 * margin)) : "",
                  metadata.bursts              ? "the bursts"
                  : metadata.selection.empty() ? "the run"
                                               : "this part of the run",
                  short_time(time.stall_ns), short_time(whole), costs);
  const bool mostly_waits = 2 * time.summed_system_ns > whole;
  if (kSmallShare * time.summed_system_ns > whole)
    text += fmt::format(" System calls and blocking take {}.", share(time.summed_system_ns));
  if (!time.has_system_time || whole < kLeastSystemNs) text += " Time in system calls is left out.";
  if (time.may_hide_waits) {
    text +=
        " The program read from a pipe, socket or terminal. The recorder slows the program but not "
        "the writer, so a native run may wait for that input far longer.";
  }
  if (kSmallShare * (time.stall_ns + std::llround(margin * static_cast<double>(whole))) >= whole)
    return text;
  return text +
         " Memory is not the problem here: `footfall record --samples` shows where the time goes" +
         (mostly_waits ? ", and `record --timeline` what it waits for." : ".");
}

}  // namespace footfall
