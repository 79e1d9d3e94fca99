// The system calls that the supervisor must see. All others go straight to the kernel.
#pragma once

#include "capture/native/supervisor/process.h"

namespace footfall::native {

std::span<const long> watched_system_calls();

// What is to become of a call that a thread is about to make.
struct CallVerdict {
  enum Kind : uint8_t { kWatch, kRunUnwatched, kRefuse, kLetGo };

  Kind kind = kWatch;
  std::string reason{};  // for kLetGo: a whole loss, or a clause if it starts with a space
  pid_t other = 0;       // a thread whose process must be let go too
};

// For kWatch it sets `thread.call`, and may change the call's arguments.
CallVerdict before_system_call(Thread& thread, uint64_t next_pc);

// The kernel has the call, and has yet to act on it.
void at_system_call_entry(Thread& thread, const WatchedCall& call);

// Takes note of what the call has done.
void after_system_call(Thread& thread, const WatchedCall& call);

// Gives the program its own arguments back, whether the call has run or not.
void end_system_call(Thread& thread);

constexpr uint64_t kSystemCallBytes = 2;

// Some files, such as io_uring's, refuse to be mapped at a hint. If an mmap has failed with the
// recorder's hint, this sets the thread to make the program's own call, and returns true.
bool repeat_without_hint(Thread& thread, WatchedCall& call);

// The call with that number, whose arguments the thread's registers hold.
WatchedCall call_in_registers(Thread& thread, uint64_t number);
bool makes_child(long number);

// Sets `thread.call` for a thread that runs natively, and has just made a thread or a process.
void watch_native_clone(Thread& thread);

}  // namespace footfall::native
