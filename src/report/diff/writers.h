#pragma once

#include "output/text_layout.h"
#include "report/diff/comparison.h"

namespace footfall {

std::string render_text(const Comparison& comparison, const TextStyle& style);
std::string render_json(const Comparison& comparison, std::optional<size_t> top);

}  // namespace footfall
