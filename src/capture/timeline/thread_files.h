// What /proc and a process's memory tell of one of its threads, without stopping it. A user may
// read these for the processes that it has started.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace footfall {

struct BlockedCall {
  int32_t number = -1;  // It is -1 outside system calls, as in a page fault.
  std::array<uint64_t, 3> arguments{};
  uint64_t stack_pointer = 0;
  uint64_t program_counter = 0;
};

// Nothing if the thread is running, or has gone.
std::optional<BlockedCall> blocked_call_of(uint32_t pid, uint32_t tid);

// Returns as many of the bytes as are mapped.
std::string memory_of(uint32_t tid, uint64_t address, size_t bytes);

// The calls of the read family, and then those of the write family, since the thread began.
struct Transfers {
  std::array<uint64_t, 2> calls{};
  std::array<uint64_t, 2> bytes{};
};

std::optional<Transfers> transfers_of(uint32_t pid, uint32_t tid);

}  // namespace footfall
