// Has a stopped process map an arena, by system calls that the supervisor injects.
#pragma once

#include <functional>
#include <memory>

#include "capture/native/supervisor/arena.h"
#include "capture/native/supervisor/program_memory.h"

namespace footfall::native {

using InjectCall = std::function<uint64_t(long number, const std::array<uint64_t, 6>& arguments)>;

// `name` is the address of a text in the process. Throws Error, and then leaves nothing behind.
std::shared_ptr<Arena> map_arena(pid_t tid, uint64_t name, const InjectCall& call);

// Bytes that a process has anyway, so that calls can be injected without writing to its memory.
struct BorrowedCode {
  uint64_t system_call = 0;
  uint64_t empty_text = 0;
};
BorrowedCode borrow_code(pid_t tid, const ProgramMemory& memory);

// An address that is free, and lies below those that the kernel usually gives a new program.
uint64_t free_arena_address(const std::vector<Mapping>& mappings);

}  // namespace footfall::native
