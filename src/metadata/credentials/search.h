// Runs every search on a text or a command, and again on each script inside one of its words.
// Scripts nest to a fixed depth, so the time is linear in the text. Anything deeper is all marked.
#pragma once

#include <span>
#include <string_view>

#include "metadata/credentials/mask.h"

namespace footfall::credentials {

// The credentials in the value of a variable. For a text with no name, `name` is empty.
Mask find_in_value(std::string_view name, std::string_view value);

void mark_command(std::span<Argument> command);

}  // namespace footfall::credentials
