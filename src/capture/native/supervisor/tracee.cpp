#include "capture/native/supervisor/tracee.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "capture/native/supervisor/program_memory.h"

namespace footfall::native {

namespace {

// It takes the letters of /proc, where a thread that is gone counts as dead.
bool is_in_state(pid_t tid, std::string_view states) {
  constexpr std::string_view kLead = "\nState:\t";
  const std::string status = read_proc_file(tid, "status");
  const size_t at = status.find(kLead);
  return states.find(at != status.npos ? status[at + kLead.size()] : 'X') != states.npos;
}

// Sleeps until the thread has ended or `has_stopped` is true. waitpid() might never return, because
// it tells of a first thread's end only once the others have been reaped.
template <class HasStopped>
void sleep_until(pid_t tid, HasStopped has_stopped) {
  constexpr timespec kLongestSleep{0, 2'000'000};
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  bool has_heard = false;
  while (!has_stopped()) {
    const bool hears = ::sigtimedwait(&child, nullptr, &kLongestSleep) == SIGCHLD;
    has_heard |= hears;
    if (!hears && is_in_state(tid, "ZX")) break;
  }
  if (has_heard) ::raise(SIGCHLD);  // It may have been for another thread too.
}

}  // namespace

Disposition disposition_of(pid_t tid, int signal) {
  constexpr uint64_t kIgnoredByDefault =
      signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);
  const std::string status = read_proc_file(tid, "status");
  if ((status_value(status, "SigCgt", 16) & signal_bit(signal)) != 0) return Disposition::kCaught;
  return ((status_value(status, "SigIgn", 16) | kIgnoredByDefault) & signal_bit(signal)) != 0
             ? Disposition::kIgnored
             : Disposition::kDefault;
}

// Mode 1 is the strict one, which has no filter.
bool has_own_filter(pid_t tid) {
  static const uint64_t kOurs =
      status_value(read_proc_file(::getpid(), "status"), "Seccomp_filters", 10);
  const std::string status = read_proc_file(tid, "status");
  return status_value(status, "Seccomp_filters", 10) > kOurs ||
         status_value(status, "Seccomp", 10) == 1;
}

void Tracee::request(__ptrace_request what, uint64_t address, void* data) const {
  if (::ptrace(what, tid_, address, data) == 0) return;
  if (errno == ESRCH) throw TraceeGone{tid_};
  // The kernel refuses some segment selectors that a program can load. Those are set last.
  if (what != PTRACE_SETREGS || errno != EIO) throw_errno("ptrace failed");
}

user_regs_struct& Tracee::registers() {
  if (!has_registers_) {
    request(PTRACE_GETREGS, 0, &registers_);
    as_read_ = registers_;
    has_registers_ = true;
  }
  return registers_;
}

unsigned long long& Tracee::general(Register reg) {
  using All = user_regs_struct;
  constexpr std::array kMembers = {&All::rax, &All::rcx, &All::rdx, &All::rbx, &All::rsp, &All::rbp,
                                   &All::rsi, &All::rdi, &All::r8,  &All::r9,  &All::r10, &All::r11,
                                   &All::r12, &All::r13, &All::r14, &All::r15};
  return registers().*kMembers.at(reg);
}

void Tracee::set_arguments(const std::array<uint64_t, 6>& arguments) {
  for (size_t i = 0; const Register reg : {kRdi, kRsi, kRdx, kR10, kR8, kR9})
    general(reg) = arguments[i++];
}

siginfo_t Tracee::signal_info() {
  siginfo_t info{};
  request(PTRACE_GETSIGINFO, 0, &info);
  const auto first = sent_again_.extract(
      info.si_code == SI_TKILL || (info.si_signo == SIGTRAP && info.si_code == SI_QUEUE)
          ? info.si_signo
          : 0);
  // In a PID namespace of the program's, the supervisor has no id.
  if (first && (info.si_pid == ::getpid() || info.si_pid == 0))
    set_signal_info(info = first.mapped());
  return info;
}

void Tracee::set_signal_info(siginfo_t info) const { request(PTRACE_SETSIGINFO, 0, &info); }

uint64_t Tracee::signal_mask() const {
  uint64_t mask = 0;
  request(PTRACE_GETSIGMASK, sizeof mask, &mask);
  return mask;
}

void Tracee::set_signal_mask(uint64_t mask) const {
  request(PTRACE_SETSIGMASK, sizeof mask, &mask);
}

void Tracee::set_options(uint64_t options) const {
  request(PTRACE_SETOPTIONS, 0, std::bit_cast<void*>(options));
}

void Tracee::await_stop() const {
  sleep_until(tid_, [this] { return !is_in_state(tid_, "R"); });
}

uint64_t Tracee::event_message() const {
  uint64_t message = 0;
  request(PTRACE_GETEVENTMSG, 0, &message);
  return message;
}

// The kernel lets one process pass on only the details of sigqueue() and its like.
void Tracee::send_again(pid_t pid, siginfo_t info) {
  const bool is_queued = ::syscall(SYS_rt_tgsigqueueinfo, pid, tid_, info.si_signo, &info) == 0;
  if (!is_queued) ::tgkill(pid, tid_, info.si_signo);
  // Even then it clears the sender's id if the receiver is in another PID namespace.
  if (!is_queued || (info.si_signo == SIGTRAP && info.si_code == SI_QUEUE))
    sent_again_[info.si_signo] = info;
}

void Tracee::go_on(__ptrace_request how, int signal) {
  if (kept_trap_ && how != PTRACE_SINGLESTEP) {
    const auto [pid, info] = *kept_trap_;
    kept_trap_.reset();
    // kill() has meant it for any thread, and this one may have it blocked.
    if (info.si_code != SI_USER || ::kill(pid, SIGTRAP) != 0) send_again(pid, info);
  }
  if (std::exchange(owes_stop_, false)) {
    const std::string status = read_proc_file(tid_, "status");
    const uint64_t pending =
        status_value(status, "SigPnd", 16) | status_value(status, "ShdPnd", 16);
    if ((pending & signal_bit(SIGCONT)) == 0) ::kill(tid_, SIGSTOP);
  }
  restart(how, signal);
}

void Tracee::restart(__ptrace_request how, int signal) {
  if (std::exchange(has_registers_, false) &&
      std::memcmp(&registers_, &as_read_, sizeof registers_) != 0)
    request(PTRACE_SETREGS, 0, &registers_);
  if (::ptrace(how, tid_, 0L, long{signal}) != 0) throw TraceeGone{tid_};
}

void Tracee::run_to_stop(__ptrace_request how, int signal) {
  for (int status = 0; status >> 8 != signal;) {
    restart(how, 0);
    pid_t found = 0;
    sleep_until(tid_, [&] { return (found = ::waitpid(tid_, &status, __WALL | WNOHANG)) != 0; });
    if (found != tid_) throw TraceeGone{tid_};
    if (!WIFSTOPPED(status)) throw TraceeGone{tid_, status};
    if (status >> 16 == PTRACE_EVENT_EXIT) {
      restart(PTRACE_CONT, 0);
      throw TraceeGone{tid_};
    }
    owes_stop_ |= status >> 8 == SIGSTOP;
  }
}

void Tracee::enter_call(uint64_t address, long number, const std::array<uint64_t, 6>& arguments) {
  const uint64_t mask = signal_mask();
  set_signal_mask(UINT64_MAX);
  registers().rip = address;
  registers_.rax = number;
  registers_.orig_rax = UINT64_MAX;
  set_arguments(arguments);
  run_to_system_call_stop();
  set_signal_mask(mask);
}

uint64_t Tracee::inject(uint64_t address, long number, const std::array<uint64_t, 6>& arguments) {
  const user_regs_struct before = registers();
  const uint64_t mask = signal_mask();
  set_signal_mask(UINT64_MAX);
  enter_call(address, number, arguments);
  run_to_system_call_stop();
  const uint64_t result = registers().rax;
  registers_ = before;
  set_signal_mask(mask);
  return result;
}

void Tracee::return_to_signal_stop(pid_t pid) {
  const user_regs_struct before = registers();
  const uint64_t mask = signal_mask();
  const bool has_pending_trap =
      (status_value(read_proc_file(tid_, "status"), "SigPnd", 16) & signal_bit(SIGTRAP)) != 0;
  set_signal_mask(~signal_bit(SIGTRAP));
  registers_.orig_rax = UINT64_MAX;
  ::tgkill(pid, tid_, SIGTRAP);
  run_to_stop(PTRACE_CONT, SIGTRAP);
  // The program's own pending signal has merged with that one, and must not be lost.
  if (has_pending_trap && signal_info().si_code <= 0) keep_trap(pid, signal_info());
  registers() = before;
  set_signal_mask(mask);
}

}  // namespace footfall::native
