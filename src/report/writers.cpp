#include "report/writers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "base/text.h"
#include "memory/report/section.h"
#include "output/json_tree.h"
#include "report/sections.h"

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
  const std::vector<const Section*> sections = sections_of(report, &ListedSection::as_title);
  const std::string lead = fmt::format("{}: ", sections.empty() ? "Contents" : sections[0]->title);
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

std::string render_text(const Report& report, const TextStyle& style) {
  std::string out = title(report, style);
  const Section* last = nullptr;
  for (const Section* section : sections_of(report, &ListedSection::in_text)) {
    if (section->text == nullptr) continue;
    out += (last != nullptr ? "\n" : "") + section->text(report, style);
    last = section;
  }
  // The memory report ends with advice of its own, which the notes continue.
  const std::vector<std::string> notes = notes_of(report);
  if (!notes.empty() && last != &kMemorySection && last != &kEstimateSection) out += "\n";
  for (const std::string& note : notes) out += wrap("Note: " + note, style.width);
  if (!report.losses.empty()) out += "\n";
  for (const Loss& loss : report.losses) out += wrap("Warning: " + describe(loss), style.width);
  return out;
}

Json report_json(const Report& report, const JsonStyle& style) {
  Json root = {{"schema", kSchema},
               {"metadata", Json::parse(to_json(report.metadata))},
               {"losses", list(report.losses, [](const Loss& loss) {
                  return Json{{"kind", loss.kind}, {"count", loss.count}, {"detail", loss.detail}};
                })}};
  for (const Section* section : sections_of(report, &ListedSection::in_json)) {
    if (section->add_json != nullptr) section->add_json(report, style, root);
  }
  return root;
}

std::string render_json(const Report& report, std::optional<size_t> top) {
  return pretty_print(report_json(report, {top}));
}

}  // namespace footfall
