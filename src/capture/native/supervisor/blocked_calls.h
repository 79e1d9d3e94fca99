// A stop of the supervisor's, and a signal that the program ignores, both interrupt a system call
// that natively would have gone on. These functions make the call again, so that the program does
// not see that.
#pragma once

#include "capture/native/supervisor/process.h"

namespace footfall::native {

// If the stop has cut a call short, this sets `thread.call`. A write will move the rest of its
// bytes, and epoll_wait will wait for the time that is left.
void continue_interrupted_call(Thread& thread);

// Takes a stop at the entry or the exit of a call that `may_block`.
void follow_blocked_call(Thread& thread, WatchedCall& call);

}  // namespace footfall::native
