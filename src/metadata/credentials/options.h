// Arguments that are credentials whatever the program is, such as --password x and TOKEN=x.
#pragma once

#include <span>
#include <string_view>

#include "metadata/credentials/mask.h"

namespace footfall::credentials {

// The NAME of a word NAME=value or --NAME=value, with any dashes. For other words it is empty.
std::string_view assigned_name(std::string_view word);

// For a word NAME=value. The value is the whole rest of the word, spaces included.
void mark_assignment(Argument& argument);

// For values in the word after their option. Returns whether an option, such as --password-stdin,
// says that the command reads a credential from its standard input.
bool mark_option_values(std::span<Argument> command);

}  // namespace footfall::credentials
