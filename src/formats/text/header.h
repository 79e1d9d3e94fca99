// Tells a header from a title, where the header's names are not those of a text trace. Lines that
// fit some format are not in that format if the header above them names other columns.
#pragma once

#include <optional>
#include <string_view>

#include "formats/text/dialect.h"

namespace footfall::text {

// The index of a header among the lines before `first_row`, unless all of its names are among
// `own_names`, which spaces separate.
std::optional<size_t> find_other_header(const Sample& lines, size_t first_row,
                                        std::string_view own_names);

}  // namespace footfall::text
