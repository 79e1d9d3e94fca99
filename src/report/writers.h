#pragma once

#include "output/section.h"

namespace footfall {

std::string render_text(const Report& report, const TextStyle& style);

Json report_json(const Report& report, const JsonStyle& style);
// Lists are complete unless `top` is given.
std::string render_json(const Report& report, std::optional<size_t> top);

// Returns a self-contained page of less than 5 MB, however long the run. Its code is in web/.
std::string render_html(const Report& report, std::optional<size_t> top);

}  // namespace footfall
