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
  uint64_t entry_point = 0;
  std::shared_ptr<Arena> arena{};
};

// For a thread that has just come back from exec. It moves the program, its loader, its heap and
// its stack to fixed places, and maps an arena. Throws Error if it cannot; the program can still
// run natively.
ProgramStart prepare_program(Tracee& thread, const ProgramMemory& memory, const Start& options);

uint64_t heap_start_of(pid_t tid);
uint64_t entry_point_of(pid_t tid);

// The kernel has withheld a set-uid program's privileges, because it is traced. This leaves the
// thread about to make the same exec again, which it must be let go for.
void repeat_exec(Tracee& thread);

}  // namespace footfall::native
