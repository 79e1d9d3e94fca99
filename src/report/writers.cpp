#include "report/writers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "base/text.h"
#include "memory/report/section.h"
#include "output/json_tree.h"
#include "report/sections.h"

extern "C" const char footfall_page_script[];
extern "C" const char footfall_page_style[];

namespace footfall {

namespace {

constexpr size_t kMostDataBytes = 4'000'000;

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

// Shortens long strings in the middle, because the end of a path is its most useful part.
void clip_texts(Json& value, size_t most) {
  if (value.is_structured()) {
    for (Json& item : value) clip_texts(item, most);
  } else if (auto* const text = value.get_ptr<std::string*>();
             text != nullptr && text->size() > most) {
    text->replace(most / 2, text->size() - most, "...");
  }
}

// web/src/data.ts describes the result.
Json page_data(const Report& report, const PageLimits& limits, size_t rows) {
  Json data = report_json(report, {rows, false});
  data["title"] = shell_words(report.metadata.command.empty() || report.inputs.size() > 1
                                  ? report.inputs
                                  : report.metadata.command);
  for (const char* key : {"build", "exits"}) data["metadata"].erase(key);
  Json& environment = data["metadata"]["environment"];
  Json variables = Json::array();
  for (const auto& [name, value] : environment.items()) variables.push_back({name, value});
  environment = std::move(variables);
  shorten(environment, limits.rows);
  shorten(data["metadata"]["command"], 0);
  shorten(data["losses"], limits.rows);
  data["sources"] = Json::array();
  for (const Section* section : sections_of(report, &ListedSection::in_json)) {
    if (section->adapt_for_page != nullptr) section->adapt_for_page(report, limits, data);
  }
  data["notes"] = notes_of(report);
  if (const std::optional<std::string> child = failed_child(report.metadata);
      child && report.metadata.crashes.empty())
    data["failed_child"] = *child;
  clip_texts(data, limits.text_bytes);
  return data;
}

// Inside a script element, only a less-than sign can start anything that is not text.
std::string embeddable(const Json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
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

std::string render_html(const Report& report, std::optional<size_t> top) {
  Json attachments = Json::object();
  for (const Section* section : sections_of(report, &ListedSection::in_json)) {
    if (section->page_attachment != nullptr)
      attachments.update(section->page_attachment(report), true);
  }
  std::string data;
  for (PageLimits limits; data.empty() || (data.size() > kMostDataBytes && limits.rows > 0);
       limits.rows /= 2) {
    Json tree = page_data(report, limits, std::min(limits.rows, top.value_or(SIZE_MAX)));
    tree.update(attachments, true);
    data = embeddable(tree);
    limits.text_bytes = std::max<size_t>(limits.text_bytes * 3 / 4, 400);
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>footfall report</title>
<style>{}</style>
<body>
<noscript>This report needs JavaScript. footfall can also write it as text or JSON.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)",
                     footfall_page_style, data, footfall_page_script);
}

}  // namespace footfall
