// SIGTRAP that one thread of the program sends to another.
//
// The kernel keeps only one pending for a thread. So it would drop one that came between a trap of
// the recorder and the stop for that trap. The sender therefore waits at the entry of its call,
// and makes the call while the receiver cannot be in that stretch.
#include <sys/syscall.h>

#include "capture/native/supervisor/supervisor.h"

namespace footfall::native {

namespace {

// Translated code has these calls watched only if their signal is SIGTRAP.
pid_t receiver_of(const WatchedCall& call) {
  if (call.number == SYS_tkill) return static_cast<pid_t>(call.arguments[0]);
  const bool names_process = call.number == SYS_tgkill || call.number == SYS_rt_tgsigqueueinfo;
  return names_process ? static_cast<pid_t>(call.arguments[1]) : 0;
}

// Whether the thread will run no instruction before the supervisor lets it.
bool is_held(const Thread& thread) {
  return thread.wait != Thread::Wait::kNone || thread.has_ended ||
         (thread.call && thread.call->is_entered);
}

bool is_about_to_take_trap(pid_t tid) {
  const std::string status = read_proc_file(tid, "status");
  return (status_value(status, "SigPnd", 16) & ~status_value(status, "SigBlk", 16) &
          signal_bit(SIGTRAP)) != 0;
}

}  // namespace

// The thread is at the entry of a watched call.
bool Supervisor::must_wait_for_receiver(Thread& sender, const WatchedCall& call) {
  const auto receiver = threads_.find(receiver_of(call));
  if (receiver == threads_.end() || receiver->first == sender.tid()) return false;
  if (!is_held(*receiver->second)) receiver->second->interrupt();
  sender.wait = Thread::Wait::kForReceiver;
  trap_senders_[sender.tid()] = receiver->first;
  return true;
}

// The thread has just stopped. Only an interrupt can come between a trap and its signal.
void Supervisor::send_traps_to(const Thread& receiver, bool is_interrupted) {
  if (!trap_senders_.empty() && !(is_interrupted && is_about_to_take_trap(receiver.tid())))
    send_traps(receiver.tid());
}

// Makes the calls whose receivers are held, are gone, or are the thread that has `stopped`.
void Supervisor::send_traps(pid_t stopped) {
  for (const auto& [tid, receiver] : std::map(trap_senders_)) {
    if (receiver != stopped && threads_.contains(receiver) && !is_held(*threads_.at(receiver)))
      continue;
    trap_senders_.erase(tid);
    guarded(tid, [this](Thread& sender) {
      if (sender.wait != Thread::Wait::kForReceiver) return;
      sender.run_to_system_call_stop();
      on_system_call_stop(sender);
    });
  }
}

}  // namespace footfall::native
