#include "capture/native/supervisor/blocked_calls.h"

#include <sys/syscall.h>

#include <cerrno>

#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

// Returns whether the thread will make the call again.
bool prepare_again(user_regs_struct& registers, WatchedCall& call) {
  if ((call.number == SYS_write || call.number == SYS_sendto) && registers.rax != 0 &&
      registers.rax < registers.rdx && !is_failure(registers.rax)) {
    call.has_other_arguments = true;
    call.transferred += registers.rax;
    registers.rsi += registers.rax;
    registers.rdx -= registers.rax;
    registers.rax = call.number;
    registers.rip -= kSystemCallBytes;
    return true;
  }
  // Calls such as epoll_wait fail with EINTR after any stop.
  if (registers.rax == static_cast<uint64_t>(-EINTR)) registers.rax = kRestartUnlessHandled;
  return is_restart(registers.rax);
}

}  // namespace

void continue_interrupted_call(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  if (thread.call || static_cast<int64_t>(registers.orig_rax) < 0) return;
  WatchedCall call = call_in_registers(thread, registers.orig_rax);
  call.translated_next = registers.rip;
  if (!prepare_again(registers, call)) return;
  call.may_block =
      !makes_child(call.number) && call.number != SYS_execve && call.number != SYS_execveat;
  // Nothing says when the call began, so its time counts from the first interruption.
  if (const std::chrono::milliseconds timeout(static_cast<int>(registers.r10));
      (call.number == SYS_epoll_wait || call.number == SYS_epoll_pwait) && timeout.count() > 0) {
    call.deadline = std::chrono::steady_clock::now() + timeout;
    call.has_other_arguments = true;
  }
  thread.call = std::move(call);
  thread.runs_natively |= thread.is_native;
}

void follow_blocked_call(Thread& thread, WatchedCall& call) {
  user_regs_struct& registers = thread.registers();
  if (call.is_entered) {
    if (!call.deadline) return;
    const auto left = *call.deadline - std::chrono::steady_clock::now();
    registers.r10 =
        std::max<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
    return;
  }
  if (prepare_again(registers, call)) return;
  if (call.transferred != 0)
    registers.rax = call.transferred + (is_failure(registers.rax) ? 0 : registers.rax);
  end_system_call(thread);
  registers.orig_rax = UINT64_MAX;
}

}  // namespace footfall::native
