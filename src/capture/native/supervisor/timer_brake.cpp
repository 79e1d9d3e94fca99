#include "capture/native/supervisor/timer_brake.h"

#include <utility>

namespace footfall::native {

namespace {

bool is_from_timer(const siginfo_t& info) {
  const int signal = info.si_signo;
  return info.si_code == SI_TIMER ||
         (info.si_code == SI_KERNEL &&
          (signal == SIGALRM || signal == SIGVTALRM || signal == SIGPROF));
}

}  // namespace

bool TimerBrake::begins_pause(const siginfo_t& info, uint64_t pc) {
  constexpr std::chrono::milliseconds kPause(1);
  constexpr int kStallsForPause = 8;
  const Clock::time_point now = Clock::now();
  const bool is_soon = now - std::exchange(last_signal_at_, now) < kPause;
  stalls_ = std::exchange(last_pc_, pc) == pc && pc != 0 && is_soon ? stalls_ + 1 : 0;
  if (stalls_ < kStallsForPause || !is_from_timer(info)) return false;
  stalls_ = 0;
  due_ = now + kPause;
  signal_ = info.si_signo;
  return true;
}

bool TimerBrake::apply(const Tracee& thread) {
  if (!due_) return false;
  own_mask_ = thread.signal_mask();
  thread.set_signal_mask(*own_mask_ | signal_bit(signal_));
  return true;
}

bool TimerBrake::release(const Tracee& thread, bool is_trap) {
  if (due_ && (!is_trap || Clock::now() >= *due_)) due_.reset();
  const std::optional<uint64_t> mask = std::exchange(own_mask_, std::nullopt);
  if (mask) thread.set_signal_mask(*mask);
  return mask.has_value();
}

}  // namespace footfall::native
