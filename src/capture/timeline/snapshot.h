#pragma once

#include <cstdint>
#include <string>

namespace footfall {

// What footfall has copied from one of the program's threads, to be decoded later. Ids are those of
// footfall's own PID namespace.
struct Snapshot {
  enum class Kind : uint8_t {
    kTracepoint,  // The kernel copied the stack as the thread blocked, or woke another.
    kProbe,       // footfall copied the stack while the thread was blocked.
    kCommand,
    kTransfers,
  };

  Kind kind{};
  int64_t time = 0;  // when the copy was complete
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string text{};  // the tracepoint's payload, the command's words, or the system call's name

  // These are for the two kinds with a stack.
  bool has_short_registers = false;
  std::string registers{};  // as perf lays them out
  std::string stack{};

  // These are for a probe. It counts only if the thread was in this one wait all the while.
  int64_t blocked_since = 0;
  uint64_t mutex = 0;
  uint32_t holder = 0;

  // These are for transfers.
  uint64_t calls = 0;
  uint64_t bytes = 0;
};

}  // namespace footfall
