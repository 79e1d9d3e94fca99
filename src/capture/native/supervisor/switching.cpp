// Switches address spaces between translated and native execution, and prepares them for leaving.
//
// No thread of a space may run while it changes its way. So each is first parked, with its own
// registers. One that is blocked in a system call stays there, since it will stop at the call's
// end.
#include <sys/syscall.h>

#include <algorithm>

#include "capture/native/supervisor/arena_mapping.h"
#include "capture/native/supervisor/native_stretches.h"
#include "capture/native/supervisor/supervisor.h"

namespace footfall::native {

bool needs_tidying(const Space& space) {
  return space.is_attached || space.native.patches.is_applied();
}

bool Supervisor::should_run_natively(const Space& space) const {
  const NativeState& native = space.native;
  return !space.code->map().has_sanitizer() &&
         (native.is_resting || (!options_.is_watching && native.entry_point == 0));
}

void Supervisor::switch_spaces() {
  if (!std::exchange(may_switch_, false)) return;
  std::map<std::shared_ptr<Space>, std::vector<pid_t>> groups;
  for (const auto& [pid, process] : processes_) {
    if (!process->space || process->is_leaving) continue;
    std::ranges::copy(process->threads, std::back_inserter(groups[process->space]));
  }
  for (const auto& [space, tids] : groups) may_switch_ |= !try_to_switch(*space, tids);
}

// Returns whether the space is as it should be.
bool Supervisor::try_to_switch(Space& space, const std::vector<pid_t>& tids) {
  NativeState& native = space.native;
  const bool is_due = lets_all_go_ || should_run_natively(space) != native.is_wanted;
  if (!is_due && !native.is_parking) return true;
  // A parent in vfork cannot stop before its child has gone on.
  const bool can_park = is_due && std::ranges::none_of(tids, [this](pid_t tid) {
                          const std::optional<WatchedCall>& call = threads_.at(tid)->call;
                          return call && call->is_in_vfork;
                        });
  const bool was_parking = std::exchange(native.is_parking, can_park);
  if (can_park) {
    bool is_still = true;
    for (const pid_t tid : tids) {
      const Thread& thread = *threads_.at(tid);
      if (thread.wait == Thread::Wait::kForOthers || thread.has_ended ||
          (!lets_all_go_ && thread.call && thread.call->may_block))
        continue;
      is_still = false;
      if (!was_parking && thread.wait == Thread::Wait::kNone) thread.interrupt();
    }
    if (!is_still) return false;
    native.is_parking = false;
    if (lets_all_go_) {
      tidy(space, tids);
    } else {
      native.is_wanted = !native.is_wanted;
    }
  }
  for (const pid_t tid : tids) {
    guarded(tid, [this](Thread& thread) {
      if (thread.wait == Thread::Wait::kForOthers) resume(thread);
    });
  }
  return can_park || !is_due;
}

// Leaves the space as it was found, and its processes ready to be detached.
void Supervisor::tidy(Space& space, const std::vector<pid_t>& tids) {
  space.native.patches.remove(space.memory);
  pid_t last = 0;
  for (const pid_t tid : tids) {
    guarded(tid, [&](Thread& thread) {
      thread.process->is_leaving = true;
      if (thread.has_ended) return;
      undo_trampoline(thread);
      if (restore_trap_action(thread)) thread.return_to_signal_stop(thread.process->pid);
      last = tid;
    });
  }
  if (!space.is_attached || space.native.frames_in_trampolines > 0) return;
  guarded(last, [&](Thread& thread) {
    if (has_own_filter(last)) return;
    const ArenaShape& shape = space.arena->shape();
    thread.inject(borrow_code(last, space.memory).system_call, SYS_munmap,
                  {shape.address, shape.bytes()});
    thread.return_to_signal_stop(thread.process->pid);
  });
}

}  // namespace footfall::native
