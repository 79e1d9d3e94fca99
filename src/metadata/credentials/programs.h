// Arguments that are credentials only for certain programs, such as mysql's -p.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "metadata/credentials/mask.h"

namespace footfall::credentials {

// The program that a word would name, in lower case: "mysql" for "/usr/bin/mysql" and "$(MYSQL)".
// A command's first word may also have the "-" or "+" of a recipe before it.
std::string program_name(std::string_view word, bool is_first);

// Any word may be the program, so wrappers such as sudo and mpirun need not be known. So may any
// word of `variable`, the name of a variable that holds the arguments, such as MYSQL_FLAGS.
// Returns whether the command reads a credential from its standard input.
bool mark_program_options(std::span<Argument> command, std::string_view variable);

}  // namespace footfall::credentials
