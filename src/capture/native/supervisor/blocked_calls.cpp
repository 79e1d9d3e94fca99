#include "capture/native/supervisor/blocked_calls.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

// The thread is just after the instruction for the call.
void aim_at_rest(Tracee& thread, const Transfer& transfer) {
  thread.set_arguments(transfer.next_arguments());
  thread.registers().rax = transfer.next_number();
  thread.registers().rip -= kSystemCallBytes;
}

// Returns whether the thread will make the call again.
bool prepare_again(Tracee& thread, WatchedCall& call) {
  unsigned long long& result = thread.registers().rax;
  // Calls such as epoll_wait fail with EINTR after any stop.
  if (result == static_cast<uint64_t>(-EINTR)) result = kRestartUnlessHandled;
  if (result == 0 || is_failure(result)) return is_restart(result);
  if (call.transfer) {
    call.transfer->advance(result);
  } else {
    call.transfer = Transfer::of(thread.tid(), call.number, call.arguments, result);
  }
  if (!call.transfer || call.transfer->is_done()) return false;
  call.has_other_arguments = true;
  aim_at_rest(thread, *call.transfer);
  return true;
}

}  // namespace

void continue_interrupted_call(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  if (thread.call || static_cast<int64_t>(registers.orig_rax) < 0) return;
  WatchedCall call = call_in_registers(thread, registers.orig_rax);
  call.translated_next = registers.rip;
  if (!prepare_again(thread, call)) return;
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

bool follow_blocked_call(Tracee& thread, WatchedCall& call) {
  user_regs_struct& registers = thread.registers();
  if (call.is_entered) {
    if (!call.deadline) return false;
    const auto left = *call.deadline - std::chrono::steady_clock::now();
    registers.r10 =
        std::max<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
    return false;
  }
  if (prepare_again(thread, call)) return false;
  if (call.transfer) registers.rax = call.transfer->moved();
  registers.orig_rax = UINT64_MAX;
  return true;
}

void cut_transfer_short(Tracee& thread, const WatchedCall& call) {
  user_regs_struct& registers = thread.registers();
  registers.rip = call.translated_next;
  registers.rax = call.transfer->moved();
  registers.orig_rax = UINT64_MAX;
}

void UnfinishedTransfers::take_over(const Tracee& thread, WatchedCall call) {
  Tracee own = thread;
  call.translated_next = own.registers().rip;
  aim_at_rest(own, *call.transfer);
  own.set_options(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  own.go_on(PTRACE_SYSCALL);
  threads_.try_emplace(own.tid(), own, std::move(call));
}

bool UnfinishedTransfers::take_status(pid_t tid, int status) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return false;
  auto& [thread, call] = found->second;
  const int signal = WSTOPSIG(status);
  const bool is_call = signal == (SIGTRAP | 0x80);
  const bool is_signal = !is_call && status >> 16 == 0;
  try {
    if (WIFSTOPPED(status)) {
      call.is_entered ^= is_call;
      const bool goes_on = is_call     ? !follow_blocked_call(thread, call)
                           : is_signal ? disposition_of(tid, signal) == Disposition::kIgnored
                                       : signal == SIGTRAP;
      // A call that has been entered will return at once, since the thread has been interrupted.
      if (goes_on && (!is_giving_up_ || call.is_entered)) {
        if (is_giving_up_) thread.interrupt();
        thread.go_on(PTRACE_SYSCALL);
        return true;
      }
      cut_transfer_short(thread, call);
      thread.set_arguments(call.arguments);
      thread.go_on(PTRACE_DETACH, is_signal ? signal : 0);
    }
  } catch (const TraceeGone&) {
    return true;  // Its end is still to be reported.
  }
  threads_.erase(found);
  return true;
}

// Another thread's exec ends a first thread without a word, and then waitpid() fails.
void UnfinishedTransfers::finish() {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM, SIGHUP}) sigaddset(&awaited, signal);
  while (!empty()) {
    int status = 0;
    const pid_t tid = ::waitpid(-1, &status, __WALL | WNOHANG);
    if (tid < 0) return;
    if (tid > 0) {
      // Any other thread is one that was too slow to stop for an attaching, which has failed.
      if (!take_status(tid, status))
        ::ptrace(PTRACE_DETACH, tid, 0L, long{status >> 16 == 0 ? WSTOPSIG(status) : 0});
    } else if (const int signal = ::sigwaitinfo(&awaited, nullptr);
               signal == SIGTERM || signal == SIGHUP) {
      is_giving_up_ = true;
      for (const auto& [id, entry] : threads_) entry.first.interrupt();
    }
  }
}

}  // namespace footfall::native
