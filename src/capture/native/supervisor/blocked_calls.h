// A stop of the supervisor's, and a signal that the program ignores, both interrupt a system call
// that natively would have gone on. These functions make the call again, so that the program does
// not see that.
#pragma once

#include <map>

#include "capture/native/supervisor/process.h"

namespace footfall::native {

// If the stop has cut a call short, this sets `thread.call`. A transfer will move the rest of its
// bytes, and epoll_wait will wait for the time that is left.
void continue_interrupted_call(Thread& thread);

// Takes a stop at the entry or the exit of a call that `may_block`. Returns whether the call has
// ended, with its result in rax.
bool follow_blocked_call(Tracee& thread, WatchedCall& call);

// Ends a transfer that is half done, as a signal's handler does. It returns what it has moved.
void cut_transfer_short(Tracee& thread, const WatchedCall& call);

// The threads that were in the middle of a transfer when their process was let go. They run the
// program's own code, but each stays traced until its call ends, so that it gets the whole count.
class UnfinishedTransfers {
 public:
  // The thread has its own registers, and is just after the program's own instruction for the call.
  void take_over(const Tracee& thread, WatchedCall call);
  bool empty() const { return threads_.empty(); }

  // Takes what waitpid() has said. Returns false if the thread is not one of these.
  bool take_status(pid_t tid, int status);
  // Returns when every call has ended. SIGTERM or SIGHUP ends them early, as a handler would.
  void finish();

 private:
  std::map<pid_t, std::pair<Tracee, WatchedCall>> threads_;
  bool is_giving_up_ = false;
};

}  // namespace footfall::native
