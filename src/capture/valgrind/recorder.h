// Starting a program under footfall's Valgrind tool, whose path is `recorder`.
#pragma once

#include "capture/launch/program.h"

namespace footfall {

// Throws unless it can run the program of that name.
void check_recordable(const std::string& recorder, const std::string& name);

// The recorder inherits `socket`.
void start_recorded(Program& program, const std::string& recorder, int socket, bool omits_accesses);

}  // namespace footfall
