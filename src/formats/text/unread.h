// Well-known files that footfall does not read. Each function gives the words that follow the
// file's name in its refusal: what it is, and how to make an input that footfall does read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/text/dialect.h"

namespace footfall::text {

// An input of no known binary format is tried as text, so these are refused there too.
std::optional<std::string> refusal_of_binary(std::string_view head);

std::optional<std::string> refusal_of_text(const Sample& lines);

}  // namespace footfall::text
