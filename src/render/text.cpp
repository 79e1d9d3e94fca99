#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "base/text.h"
#include "model/function_name.h"
#include "render/branch_text.h"
#include "render/counters.h"
#include "render/memory_text.h"
#include "render/profile_text.h"
#include "render/rank_text.h"
#include "render/text_layout.h"
#include "render/timeline_text.h"

namespace footfall {

namespace {

std::string describe_status(int status) {
  const char* signal = status > 128 ? sigabbrev_np(status - 128) : nullptr;
  if (signal != nullptr) return fmt::format(" (exit status {}: SIG{})", status, signal);
  return status != 0 ? fmt::format(" (exit status {})", status) : "";
}

std::string title(const Report& report, const TextStyle& style) {
  const RunMetadata& metadata = report.metadata;
  const bool one_run = !metadata.command.empty() && report.inputs.size() <= 1;
  const std::string status = describe_status(metadata.exit_status.value_or(0));
  const std::string lead = report.counters   ? "Counters: "
                           : report.memory   ? "Memory report: "
                           : report.estimate ? "Estimate: "
                           : report.branches ? "Branch trace: "
                           : report.profile  ? "Profile: "
                           : report.timeline ? "Timeline: "
                                             : "Contents: ";
  std::string out = bold(lead +
                             fit(shell_words(one_run ? metadata.command : report.inputs),
                                 style.width - lead.size() - status.size()) +
                             status,
                         style) +
                    "\n";
  if (!metadata.selection.empty()) {
    out += wrap(printable(fmt::format("Part of the run: {}", fmt::join(metadata.selection, " "))),
                style.width);
  }
  return out;
}

}  // namespace

std::string describe(const Loss& loss) {
  const bool repeated = loss.count > 1 && loss.kind != "lost-accesses";
  return printable(loss.detail) +
         (repeated ? fmt::format(" ({} times)", with_commas(loss.count)) : "");
}

std::optional<std::string> failed_child(const RunMetadata& metadata) {
  if (!metadata.exits || metadata.exit_status.value_or(0) != 0) return std::nullopt;
  for (const ProcessExits& group : *metadata.exits) {
    if (const int status = group.exit_status.value_or(0); status != 0)
      return fmt::format("the process {} ended with status {}", printable(group.program), status);
  }
  return std::nullopt;
}

std::vector<std::string> notes_of(const Report& report) {
  std::vector<std::string> notes;
  for (const std::string& crash : report.metadata.crashes) notes.push_back(printable(crash));
  if (report.explanation)
    notes.insert(notes.end(), report.explanation->notes.begin(), report.explanation->notes.end());
  if (report.estimate && report.estimate->sampled_images > 1) {
    notes.emplace_back(
        "The footprint and the miss curve are summed over several processes. Each starts with an "
        "empty cache, so memory that they share counts once in each.");
  }
  if (report.timeline)
    notes.insert(notes.end(), report.timeline->notes.begin(), report.timeline->notes.end());
  for (size_t i = 0; report.branches && i < report.branches->functions.size(); ++i) {
    const FunctionFlow& row = report.branches->functions[i];
    if (row.function.name.empty() && row.instructions > report.branches->instructions / 100 &&
        row.calls > 10) {
      notes.push_back(printable(shown_name(row.function)) +
                      " is all its code that has neither symbols nor unwinding tables, taken for "
                      "one function, so a tail call there may seem a loop.");
    }
  }
  if (!report.profile) return notes;
  for (const std::string& note : report.profile->notes) notes.push_back(printable(note));
  if (report.profile->event.is_user_only)
    notes.emplace_back(
        "Only user mode was sampled, so time and events in the kernel are left out.");
  if (const uint64_t corrected = report.profile->corrected_leaves; corrected > 0) {
    notes.push_back("Instruments gave the leaf address of " + counted(corrected, "sample") +
                    " one byte too high; those are corrected.");
  }
  return notes;
}

std::string render_text(const Report& report, const TextStyle& style) {
  std::string out = title(report, style);
  if (report.memory) out += memory_section(report, *report.memory, style);
  if (report.estimate) out += estimate_section(*report.estimate, style);
  if (report.counters) out += counted_section(report, *report.counters, style);
  if (report.profile) out += (report.memory ? "\n" : "") + profile_section(*report.profile, style);
  if (!report.export_advice.empty()) out += export_advice_section(report.export_advice, style);
  if (report.timeline)
    out +=
        (report.memory || report.profile ? "\n" : "") + timeline_section(*report.timeline, style);
  if (report.branches)
    out += (report.memory || report.profile || report.timeline ? "\n" : "") +
           branches_section(*report.branches, style);
  if (report.ranks) out += "\n" + ranks_section(*report.ranks, style);
  if ((report.profile || report.timeline || report.branches || report.ranks) &&
      !notes_of(report).empty())
    out += "\n";
  for (const std::string& note : notes_of(report)) out += wrap("Note: " + note, style.width);
  if (!report.losses.empty()) out += "\n";
  for (const Loss& loss : report.losses) out += wrap("Warning: " + describe(loss), style.width);
  return out;
}

}  // namespace footfall
