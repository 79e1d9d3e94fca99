// The one place where bytes become text. People save text as UTF-8 or as UTF-16 of either byte
// order, with or without a byte-order mark; the rest of footfall sees only UTF-8.
#pragma once

#include <optional>

#include "base/input.h"

namespace footfall {

// Skips a byte-order mark. If `input` is UTF-16, the result reads the rest of it as UTF-8.
std::optional<Input> open_as_utf8(Input& input);

// The same for a whole text, or for the start of one.
std::string to_utf8(std::string_view bytes);

}  // namespace footfall
