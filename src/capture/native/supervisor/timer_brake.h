#pragma once

#include <chrono>
#include <optional>

#include "capture/native/supervisor/tracee.h"

namespace footfall::native {

// A signal takes far longer under the supervisor than natively, so a fast timer could leave a
// thread no time between its handlers. When that happens, this blocks the signal for a moment. The
// thread cannot see that, because the pause ends before its next system call or handler.
class TimerBrake {
 public:
  using Clock = std::chrono::steady_clock;

  // Takes a signal with a handler, which has met the thread at `pc`. Returns whether a pause
  // begins. The signal is then to be delivered, so that the kernel queues it again.
  bool begins_pause(const siginfo_t& info, uint64_t pc);

  // Call this when the thread goes on. Returns whether it must stop at its next system call.
  bool apply(const Tracee& thread);
  // Call this at every stop. The pause goes on after a trap. Returns whether the brake was on.
  bool release(const Tracee& thread, bool is_trap);

  // When the thread must be interrupted, if it is in a pause.
  std::optional<Clock::time_point> due() const { return due_; }

 private:
  std::optional<Clock::time_point> due_;
  int signal_ = 0;
  std::optional<uint64_t> own_mask_;  // while the brake is on
  uint64_t last_pc_ = 0;
  int stalls_ = 0;  // how many signals in a row have met the thread there
  Clock::time_point last_signal_at_;
};

}  // namespace footfall::native
