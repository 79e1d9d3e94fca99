// The program's own uses of SIGTRAP, where the recorder's traps in other threads would upset them.
//
// The kernel keeps only one pending for a thread. So it would drop one that came between a trap of
// the recorder and the stop for that trap. The sender therefore waits at the entry of its call,
// and makes the call while the receiver cannot be in that stretch.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "capture/native/supervisor/supervisor.h"

namespace footfall::native {

namespace {

// Translated code has these calls watched only if their signal is SIGTRAP.
pid_t receiver_of(const WatchedCall& call) {
  if (call.number == SYS_tkill) return static_cast<pid_t>(call.arguments[0]);
  const bool names_process = call.number == SYS_tgkill || call.number == SYS_rt_tgsigqueueinfo;
  return names_process ? static_cast<pid_t>(call.arguments[1]) : 0;
}

// The thread's id in its own PID namespace, which is the last of those that the kernel lists.
pid_t own_id_of(pid_t tid) {
  const std::string status = read_proc_file(tid, "status");
  const size_t line = status.find("\nNSpid:");
  if (line == status.npos) return tid;
  const size_t last = status.rfind('\t', status.find('\n', line + 1));
  return static_cast<pid_t>(std::strtol(&status[last], nullptr, 10));
}

bool share_pid_namespace(pid_t one, pid_t other) {
  std::error_code gone;
  return std::filesystem::equivalent(proc_path(one, "ns/pid"), proc_path(other, "ns/pid"), gone);
}

bool is_about_to_take_trap(pid_t tid) {
  const std::string status = read_proc_file(tid, "status");
  return (status_value(status, "SigPnd", 16) & ~status_value(status, "SigBlk", 16) &
          signal_bit(SIGTRAP)) != 0;
}

// Whether waitpid() has something to say of the thread, which this leaves for it.
bool has_news(pid_t tid) {
  siginfo_t info{};
  return ::waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
         info.si_pid != 0;
}

// Lets the thread make the call that it has entered, and returns once it has stopped again.
void make_entered_call(Thread& thread) {
  if (has_news(thread.tid())) return;  // It has been killed.
  thread.go_on(PTRACE_SYSCALL);
  thread.await_stop();
}

}  // namespace

// Whether the thread is gone, or will run no instruction before the supervisor lets it.
bool Supervisor::is_held(pid_t tid) const {
  const auto found = threads_.find(tid);
  if (found == threads_.end() || last_leavers_.contains(tid)) return true;
  const Thread& thread = *found->second;
  return thread.wait != Thread::Wait::kNone || thread.has_ended ||
         (thread.call && thread.call->is_entered);
}

// Returns the supervisor's id for the thread that the sender calls `id`, or 0 if it has none.
pid_t Supervisor::thread_named_by(pid_t sender, pid_t id) const {
  if (id == 0 || share_pid_namespace(sender, ::getpid())) return id;
  for (const auto& [tid, thread] : threads_) {
    if (own_id_of(tid) == id && share_pid_namespace(sender, tid)) return tid;
  }
  return own_id_of(sender) == sender ? id : 0;  // An undumpable process hides its namespace.
}

// The thread is at the entry of a watched call. Returns whether that is dealt with here.
bool Supervisor::defer_sent_trap(Thread& sender, const WatchedCall& call) {
  const pid_t receiver = thread_named_by(sender.tid(), receiver_of(call));
  if (!threads_.contains(receiver) || receiver == sender.tid()) return false;
  if (is_held(receiver)) {
    make_entered_call(sender);
  } else {
    threads_.at(receiver)->interrupt();
    sender.wait = Thread::Wait::kForReceiver;
    trap_senders_[sender.tid()] = receiver;
  }
  return true;
}

// The thread has just stopped. If an interrupt has come between a trap and its signal, another stop
// is about to follow. A job-control stop can come there too, but may last for ever.
void Supervisor::send_traps_to(const Thread& receiver, bool is_interrupted) {
  if (!trap_senders_.empty() && !(is_interrupted && is_about_to_take_trap(receiver.tid())))
    send_traps(receiver.tid());
}

// Makes the calls whose receivers are held, or are the thread that has `stopped`.
void Supervisor::send_traps(pid_t stopped) {
  for (const auto& [tid, receiver] : std::map(trap_senders_)) {
    if (receiver != stopped && !is_held(receiver)) continue;
    trap_senders_.erase(tid);
    guarded(tid, [](Thread& sender) {
      if (sender.wait != Thread::Wait::kForReceiver) return;
      sender.wait = Thread::Wait::kNone;
      make_entered_call(sender);
    });
  }
}

// A trap in a thread that blocks SIGTRAP resets the whole process's action, and a SIGTRAP that was
// being delivered would then end it. Returns whether there are such threads. They stay stopped
// until the supervisor next looks for stops.
bool Supervisor::stop_trap_blockers(const Thread& receiver) {
  std::vector<const Thread*> blockers;
  for (const pid_t tid : receiver.process->threads) {
    const Thread& other = *threads_.at(tid);
    if (other.blocks_trap && !other.runs_natively && !is_held(tid)) blockers.push_back(&other);
  }
  for (const Thread* blocker : blockers) blocker->interrupt();
  for (const Thread* blocker : blockers) blocker->await_stop();
  return !blockers.empty();
}

}  // namespace footfall::native
