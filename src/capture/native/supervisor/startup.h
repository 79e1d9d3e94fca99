// Prepares a process that has just made an exec, before its first instruction runs.
#pragma once

#include <memory>

#include "capture/native/protocol/messages.h"
#include "capture/native/supervisor/arena.h"
#include "capture/native/supervisor/program_memory.h"
#include "capture/native/supervisor/tracee.h"

namespace footfall::native {

struct ProgramStart {
  std::vector<std::string> command;
  uint64_t heap_end = 0;
  uint64_t stack_end = 0;
  std::shared_ptr<Arena> arena{};
};

// For a thread that has just come back from exec. It moves the program, its loader, its heap and
// its stack to fixed places, and maps an arena. Throws Error if it cannot; the program can still
// run natively.
ProgramStart prepare_program(Tracee& thread, const ProgramMemory& memory, const Start& options);

}  // namespace footfall::native
