// The report as one HTML file: the script and style sheet of web/src, and the report's data.
#include <fmt/format.h>

#include "base/text.h"
#include "output/json_tree.h"
#include "report/page_packing.h"
#include "report/page_tables.h"
#include "report/sections.h"
#include "report/writers.h"

extern "C" const char footfall_page_script[];
extern "C" const char footfall_page_style[];

namespace footfall {

namespace {

constexpr size_t kMostDataBytes = 4'700'000;  // The whole page stays under 5 MB.

// web/src/data.ts describes the result.
Json page_data(const Report& report) {
  // Any `top` leaves out the call paths, which the page gets in a form of its own.
  Json data = report_json(report, {SIZE_MAX, false});
  data["title"] = shell_words(report.metadata.command.empty() || report.inputs.size() > 1
                                  ? report.inputs
                                  : report.metadata.command);
  for (const char* key : {"build", "command", "exits"}) data["metadata"].erase(key);
  Json& environment = data["metadata"]["environment"];
  Json variables = Json::array();
  for (const auto& [name, value] : environment.items())
    variables.push_back({{"name", name}, {"value", value}});
  environment = std::move(variables);
  data["sources"] = Json::array();
  for (const Section* section : sections_of(report, &ListedSection::in_json)) {
    if (section->adapt_for_page != nullptr) section->adapt_for_page(report, data);
  }
  data["notes"] = notes_of(report);
  if (const std::optional<std::string> child = failed_child(report.metadata);
      child && report.metadata.crashes.empty())
    data["failed_child"] = *child;
  return data;
}

Json page_attachments(const Report& report, const PageLimits& limits) {
  Json attachments = Json::object();
  for (const Section* section : sections_of(report, &ListedSection::in_json)) {
    if (section->page_attachment != nullptr)
      attachments.update(section->page_attachment(report, limits), true);
  }
  return attachments;
}

std::string packed_to_fit(const Report& report, std::optional<size_t> top) {
  Json data = page_data(report);
  for (PageLimits limits;; limits.shrink()) {
    cut_tables(data, limits, top.value_or(SIZE_MAX));
    std::string packed = pack_page_data(data, page_attachments(report, limits), limits.text_bytes);
    if (packed.size() <= kMostDataBytes || limits.rows == 0) return packed;
  }
}

}  // namespace

std::string render_html(const Report& report, std::optional<size_t> top) {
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
                     footfall_page_style, packed_to_fit(report, top), footfall_page_script);
}

}  // namespace footfall
