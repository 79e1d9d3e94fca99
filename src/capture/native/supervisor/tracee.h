// One thread under ptrace. Its methods are for while it is stopped.
#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/user.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "capture/native/supervisor/assembler.h"

namespace footfall::native {

// The thread has been killed. waitpid() will report that, unless the status is here.
struct TraceeGone {
  pid_t tid = 0;
  std::optional<int> wait_status{};
};

// The kernel's own codes for a system call that it may restart, which a tracer sees in rax.
constexpr int64_t kRestartUnlessHandled = -514;
constexpr bool is_restart(uint64_t result) { return -result >= 512 && -result <= 516; }
constexpr bool is_failure(uint64_t result) { return -result >= 1 && -result < 4096; }

// Without the supervisor, a thread would die at its next trap, perhaps much later.
constexpr uint64_t kTraceOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE |
                                   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                                   PTRACE_O_EXITKILL;

constexpr uint64_t kCodeSegment64 = 0x33;

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

enum class Disposition : uint8_t { kDefault, kIgnored, kCaught };
// A signal whose default action is to do nothing counts as ignored.
Disposition disposition_of(pid_t tid, int signal);

// Whether the thread has a seccomp filter beyond the supervisor's, which might end it for a call
// that the program never makes itself.
bool has_own_filter(pid_t tid);

class Tracee {
 public:
  explicit Tracee(pid_t tid) : tid_(tid) {}

  pid_t tid() const { return tid_; }

  // They are read at the first use after a stop, and written back when the thread goes on.
  user_regs_struct& registers();
  unsigned long long& general(Register reg);
  // Those of a system call.
  void set_arguments(const std::array<uint64_t, 6>& arguments);

  siginfo_t signal_info();
  void set_signal_info(siginfo_t info) const;
  uint64_t signal_mask() const;
  void set_signal_mask(uint64_t mask) const;
  uint64_t event_message() const;

  // Makes a signal pending again that the thread, of process `pid`, has stopped for.
  void send_again(pid_t pid, siginfo_t info);
  // The same for a SIGTRAP, but only once the thread goes on in another way than by a step.
  void keep_trap(pid_t pid, const siginfo_t& info) { kept_trap_.emplace(pid, info); }

  // With PTRACE_CONT, PTRACE_SYSCALL, PTRACE_SINGLESTEP, PTRACE_LISTEN or PTRACE_DETACH.
  void go_on(__ptrace_request how, int signal = 0);

  // This may be called while it runs. It then stops, or else does so when it next goes on.
  void interrupt() const { ::ptrace(PTRACE_INTERRUPT, tid_, 0L, 0L); }
  // Returns once it has stopped or ended, and leaves that for waitpid() to report. It also returns
  // if the thread sleeps in the kernel on its way there, which may last long.
  void await_stop() const;
  void set_options(uint64_t options) const;

  // Goes on, and waits for a stop with that signal. Other signals must be blocked.
  void run_to_stop(__ptrace_request how, int signal);
  // The same for the next entry or exit of a system call.
  void run_to_system_call_stop() { run_to_stop(PTRACE_SYSCALL, SIGTRAP | 0x80); }

  // Has the thread make a system call by the instruction at `address`, and returns the result. Its
  // registers and signal mask are then as they were, but it is stopped at that call's exit.
  uint64_t inject(uint64_t address, long number, const std::array<uint64_t, 6>& arguments);
  // The first half of that, which leaves it stopped at the call's entry.
  void enter_call(uint64_t address, long number, const std::array<uint64_t, 6>& arguments);
  // Only from the stop for a signal can one be delivered, or an interrupted call be restarted. This
  // gets a thread of process `pid` back to such a stop after an injected call, with a signal that
  // is then discarded.
  void return_to_signal_stop(pid_t pid);

 private:
  void restart(__ptrace_request how, int signal);
  void request(__ptrace_request what, uint64_t address, void* data) const;

  pid_t tid_;
  bool has_registers_ = false;
  // SIGSTOP cannot be blocked during an injected call. It is sent again, unless SIGCONT has
  // followed.
  bool owes_stop_ = false;
  std::optional<std::pair<pid_t, siginfo_t>> kept_trap_;
  // The first details of the signals that had to be sent again without them.
  std::map<int, siginfo_t> sent_again_;
  user_regs_struct registers_{};
  user_regs_struct as_read_{};
};

}  // namespace footfall::native
