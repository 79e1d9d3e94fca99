#include "memory/report/section.h"

#include "base/text.h"
#include "memory/report/json.h"
#include "memory/report/layouts.h"
#include "memory/report/page_data.h"
#include "memory/report/process_sums.h"
#include "memory/report/text.h"

namespace footfall {

namespace {

void add_memory_json(const Report& report, const JsonStyle& style, Json& root) {
  const auto& memory = report.get<MemoryReport>();
  Json& out = root["memory"] = memory_json(report, style);
  if (const auto* explanation = report.find<Explanation>()) {
    add_explanation(out, memory, *explanation, style.top);
  } else if (const std::optional<std::string> sums = note_on_sums(memory)) {
    out["notes"] = Json::array({*sums});
  }
  if (const auto* answers = report.find<std::vector<WhatIfReport>>())
    out["what_if"] =
        list(*answers, [&](const WhatIfReport& answer) { return what_if_json(answer, memory); });
}

std::vector<std::string> estimate_notes(const Report& report) {
  if (report.get<EstimateReport>().sampled_images <= 1) return {};
  return {
      "The footprint and the miss curve are summed over several processes. Each starts with an "
      "empty cache, so memory that they share counts once in each."};
}

void add_estimate_json(const Report& report, const JsonStyle& /*style*/, Json& root) {
  Json& out = root["memory"] = estimate_json(report.get<EstimateReport>());
  for (const std::string& crash : report.metadata.crashes) out["notes"].push_back(printable(crash));
  for (const std::string& note : estimate_notes(report)) out["notes"].push_back(note);
}

}  // namespace

const Section kMemorySection{.title = "Memory report",
                             .is_in = has_result<MemoryReport>,
                             .text = memory_text,
                             .add_json = add_memory_json,
                             .adapt_for_page = adapt_memory_for_page,
                             .page_attachment = memory_page_attachment,
                             .notes = [](const Report& report) {
                               const auto* explanation = report.find<Explanation>();
                               return explanation != nullptr ? explanation->notes
                                                             : std::vector<std::string>{};
                             }};

const Section kEstimateSection{.title = "Estimate",
                               .is_in = has_result<EstimateReport>,
                               .text = estimate_text,
                               .add_json = add_estimate_json,
                               .adapt_for_page = adapt_estimate_for_page,
                               .notes = estimate_notes};

}  // namespace footfall
