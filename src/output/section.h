#pragma once

#include <nlohmann/json_fwd.hpp>

#include "output/report.h"
#include "output/text_layout.h"

namespace footfall {

using Json = nlohmann::ordered_json;

struct JsonStyle {
  std::optional<size_t> top;  // rows in each list
  bool has_series = true;     // every thread's working sets, which are long
};

// How much of each kind the page holds. The limits shrink until the page is small enough.
struct PageLimits {
  size_t rows = 1024;
  size_t text_bytes = 1024;

  size_t nested_rows() const { return std::max<size_t>(rows / 128, 1); }
  size_t paths() const { return 6 * rows; }
};

// How one kind of result is printed. report/sections.cpp lists them all. The functions are called
// only for a report that has the section, and any but the first may be null.
struct Section {
  std::string_view title;  // of a report that is mainly this section; empty if none is
  bool (*is_in)(const Report&);
  std::string (*text)(const Report&, const TextStyle&) = nullptr;
  // It adds its keys to the root.
  void (*add_json)(const Report&, const JsonStyle&, Json& root) = nullptr;
  // It turns those keys into what the page's script needs: see web/src/data.ts.
  void (*adapt_for_page)(const Report&, const PageLimits&, Json& root) = nullptr;
  // More for the page, which is merged into the root, and limits its own size.
  Json (*page_attachment)(const Report&) = nullptr;
  // Sentences on what the analysis could not tell, though nothing was lost.
  std::vector<std::string> (*notes)(const Report&) = nullptr;
};

// For Section::is_in.
template <class Result>
bool has_result(const Report& report) {
  return report.find<Result>() != nullptr;
}

}  // namespace footfall
