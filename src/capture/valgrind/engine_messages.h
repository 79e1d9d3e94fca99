// What Valgrind's core prints goes to footfall, not to the program's standard error. These pick
// out the parts that a user needs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/losses.h"

namespace footfall {

// Adds a loss for each way in which the program was served differently than the kernel would.
void note_engine_warnings(std::string_view messages, Losses& losses);

// Why Valgrind gave up, if it did.
std::optional<std::string> engine_failure(std::string_view messages);

}  // namespace footfall
