#pragma once

#include <string>

#include "capture/launch/program.h"

namespace footfall {

// Whether this build has the Valgrind tool.
bool has_valgrind_recorder();

// Throws unless the Valgrind tool is there, and can run the program of this name.
void check_valgrind_can_run(const std::string& name);

void start_recorded(Program& program, int socket, bool omits_accesses);

}  // namespace footfall
