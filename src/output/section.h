#pragma once

#include "output/json_type.h"
#include "output/report.h"
#include "output/text_layout.h"

namespace footfall {

struct JsonStyle {
  std::optional<size_t> top;  // rows in each list
  bool has_series = true;     // every thread's working sets, which are long
};

struct PageLimits;

// How one kind of result is printed. report/sections.cpp lists them all. The functions are called
// only for a report that has the section, and any but the first may be null.
struct Section {
  std::string_view title;  // the report's title if this is its main section; may be empty
  bool (*is_in)(const Report&);
  std::string (*text)(const Report&, const TextStyle&) = nullptr;
  // Adds the section's keys to the root.
  void (*add_json)(const Report&, const JsonStyle&, Json& root) = nullptr;
  // Converts those keys into what the page's script needs: see web/src/data.ts. It gets every row,
  // and drops none: report/page_tables.h cuts the tables afterwards.
  void (*adapt_for_page)(const Report&, Json& root) = nullptr;
  // Returns page data that is no table, to merge into the root. It is called again with smaller
  // limits until the page is small enough.
  Json (*page_attachment)(const Report&, const PageLimits&) = nullptr;
  // Returns sentences on what the analysis could not determine, although no data was lost.
  std::vector<std::string> (*notes)(const Report&) = nullptr;
};

template <class Result>
bool has_result(const Report& report) {
  return report.find<Result>() != nullptr;
}

}  // namespace footfall
