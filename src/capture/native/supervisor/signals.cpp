// Signals, and every way in which a stopped thread goes on.
//
// The kernel builds each signal's frame, from the program's own registers. So a thread that a
// signal meets in added code is first single-stepped to a Point. It is then stepped with the
// signal, which stops it at the handler's first instruction, and goes on in that instruction's
// translation.
#include <sys/ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "capture/native/supervisor/blocked_calls.h"
#include "capture/native/supervisor/native_stretches.h"
#include "capture/native/supervisor/supervisor.h"
#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

using Step = Thread::Step;

// The signals that an instruction can raise. The kernel would reset the action of a blocked one.
constexpr uint64_t kFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
                             signal_bit(SIGFPE) | signal_bit(SIGTRAP) | signal_bit(SIGSYS);
constexpr greg_t kTrapFlag = 0x100;
constexpr uint64_t kVsyscallPage = 0xffff'ffff'ff60'0000;

bool is_fault(const siginfo_t& info) {
  return (kFaults & signal_bit(info.si_signo)) != 0 && info.si_code > 0;
}

// The kernel has just raised SIGTRAP for the recorder, and has unblocked it to do so.
void undo_forced_trap(Thread& thread) {
  Process& process = *thread.process;
  // A stop of another kind can come between a trap and its signal, and steps may begin there.
  const bool was_blocked = thread.blocks_trap && !thread.runs_natively &&
                           (thread.own_mask.value_or(0) & signal_bit(SIGTRAP)) == 0;
  if (was_blocked && thread.own_mask) *thread.own_mask |= signal_bit(SIGTRAP);
  if (was_blocked && !thread.own_mask)
    thread.set_signal_mask(thread.signal_mask() | signal_bit(SIGTRAP));
  process.is_trap_action_lost |=
      process.trap_action.is_ignored() || (was_blocked && process.trap_action.has_handler());
}

void restore_own_mask(Thread& thread) {
  if (const std::optional<uint64_t> mask = std::exchange(thread.own_mask, std::nullopt))
    thread.set_signal_mask(*mask);
}

void step_towards_point(Thread& thread, int signal) {
  // A step would reset the action if that is to ignore, and the program may have changed it.
  if (Process& process = *thread.process;
      thread.runs_natively && !thread.own_mask && !process.is_trap_action_lost) {
    const uint64_t ignored = status_value(read_proc_file(thread.tid(), "status"), "SigIgn", 16);
    process.trap_action = {(ignored & signal_bit(SIGTRAP)) != 0 ? 1U : 0U};
  }
  if (!thread.own_mask) {
    thread.own_mask = thread.signal_mask();
    thread.set_signal_mask((~kFaults | *thread.own_mask) & ~signal_bit(SIGTRAP));
  }
  thread.step = Step::kToPoint;
  thread.go_on(PTRACE_SINGLESTEP, signal);
}

// Takes the first held signal, for the next go_on(). Any others are sent again.
int take_held_signal(Thread& thread) {
  restore_own_mask(thread);
  if (thread.held.empty()) return 0;
  const siginfo_t first = thread.held.front();
  thread.held.pop_front();
  for (const siginfo_t& later : std::exchange(thread.held, {}))
    thread.send_again(thread.process->pid, later);
  thread.set_signal_info(first);
  return first.si_signo;
}

bool is_just_after_hook(const Space& space, uint64_t pc) {
  const std::map<uint64_t, uint32_t>& hooks = space.code->map().hooks();
  const auto next = hooks.lower_bound(pc);
  return next != hooks.begin() && pc - std::prev(next)->first < AllocatorPatches::kPatchBytes;
}

// A handler would have to return to a trampoline from there, and the arena could not be unmapped.
bool is_within_patch(Thread& thread) {
  if (thread.is_native || thread.call || !thread.ring) return false;
  const Space& space = thread.space();
  const uint64_t address = thread.registers().rip;
  const Point* const point = space.code->point_at(address);
  if (point != nullptr && point->kind == Point::kSystemCall) return false;
  const uint64_t pc = point != nullptr
                          ? point->pc
                          : space.native.patches.own_place(address, *space.arena).value_or(0);
  return is_just_after_hook(space, pc);
}

// The program's address at which the thread has stopped, or 0 in a system call or in added code.
uint64_t resting_pc(Thread& thread) {
  const user_regs_struct& registers = thread.registers();
  if (static_cast<int64_t>(registers.orig_rax) >= 0) return 0;
  const Point* const point = thread.space().code->point_at(registers.rip);
  return thread.runs_natively ? registers.rip : point != nullptr ? point->pc : 0;
}

void note_handler_entry(Thread& thread) {
  // The kernel's frame starts as the C library's ucontext_t does.
  struct Frame {
    uint64_t flags;
    uint64_t link;
    stack_t alternate;
    gregset_t registers;
  };
  const user_regs_struct& registers = thread.registers();
  const Frame frame = thread.space().memory.read<Frame>(registers.rdx).value_or(Frame{});
  // If the next instruction was popf, the kernel has taken the step's trap flag for the program's.
  if (const greg_t flags = frame.registers[REG_EFL];
      (flags & kTrapFlag) != 0 && !thread.had_trap_flag) {
    thread.space().memory.write_value(
        registers.rdx + offsetof(Frame, registers) + REG_EFL * sizeof flags, flags & ~kTrapFlag);
  }
  // The function has never been patched, or the handler would return to its trampoline.
  if (is_just_after_hook(thread.space(), frame.registers[REG_RIP]))
    thread.space().native.patches.add_signal_frame(registers.rdx + offsetof(Frame, registers) +
                                                   REG_RIP * sizeof(greg_t));
  const auto low = reinterpret_cast<uint64_t>(frame.alternate.ss_sp);
  const auto interrupted = static_cast<uint64_t>(frame.registers[REG_RSP]);
  const auto is_on_alternate = [&](uint64_t address) {
    return address - low < frame.alternate.ss_size;
  };
  const bool has_switched = is_on_alternate(registers.rsp) && !is_on_alternate(interrupted);
  thread.ring->note(EventKind::kSignalEnter,
                    {static_cast<uint64_t>(thread.entering_signal), has_switched ? low : 0,
                     has_switched ? low + frame.alternate.ss_size : interrupted,
                     static_cast<uint64_t>(frame.registers[REG_RIP])});
  thread.blocks_trap = (thread.signal_mask() & signal_bit(SIGTRAP)) != 0;
  if (thread.entering_signal == SIGTRAP && (thread.process->trap_action.flags & SA_RESETHAND) != 0)
    thread.process->trap_action = {};
}

}  // namespace

bool make_native(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  if (thread.call && thread.call->transfer) cut_transfer_short(thread, *thread.call);
  if (thread.runs_natively && !thread.is_native && thread.ring) {
    const Space& space = thread.space();
    const std::optional<uint64_t> pc = space.native.patches.own_place(registers.rip, *space.arena);
    if (!pc) return false;
    registers.rip = *pc;
    thread.is_native = true;
  }
  if (thread.is_native || !thread.ring) {
    end_system_call(thread);
    return true;
  }
  const Point* const point = thread.space().code->point_at(registers.rip);
  if (point == nullptr || point->is_trap()) return false;
  for (uint8_t reg = 0; reg < kNoRegister; ++reg) {
    if ((point->saved >> reg & 1) != 0)
      thread.general(Register{reg}) = thread.ring->control().saved[reg];
  }
  registers.rip = point->pc;
  if (point->kind == Point::kAfterSystemCall) registers.rcx = point->pc;
  end_system_call(thread);
  thread.is_native = true;
  if (point->kind == Point::kInstruction) thread.ring->commit_cut_block(*point, registers);
  return true;
}

// Returns whether the signal was the recorder's own, and has been dealt with.
bool Supervisor::on_trap_signal(Thread& thread, const siginfo_t& info) {
  user_regs_struct& registers = thread.registers();
  const Point* const point =
      thread.is_native ? nullptr : thread.space().code->point_at(registers.rip - 1);
  const bool is_ring_full = !thread.is_native && registers.rip - 1 == routines().ring_full_trap;
  const bool is_after_trap = is_ring_full || (point != nullptr && point->is_trap());
  // The recorder's traps and steps take a SIGTRAP that was sent to the program, even a blocked one.
  // If the kernel raises another for them, that merges with it.
  if (info.si_code <= 0) {
    if (!is_after_trap && thread.step == Step::kNone) return false;
    thread.keep_trap(thread.process->pid, info);
  }
  if (is_after_trap) {
    thread.step = Step::kNone;
    undo_forced_trap(thread);
    if (is_ring_full) {
      ++registers.rip;  // Another SIGTRAP at the same place would look like this one.
      if (!must_wait_for_room(thread)) resume(thread);
      return true;
    }
    --registers.rip;
    on_trap(thread, Point(*point));
    return true;
  }
  if (info.si_code == SI_KERNEL) return false;
  const Step step = std::exchange(thread.step, Step::kNone);
  if (step == Step::kNone) {
    if (info.si_code == TRAP_TRACE) let_go(*thread.process, " it single-steps itself");
    return false;
  }
  // The stop at a handler's entry is no signal, and has its own code.
  info.si_code == SIGTRAP ? note_handler_entry(thread) : undo_forced_trap(thread);
  if (step == Step::kNatively && thread.stepped_pc < kVsyscallPage &&
      (info.si_code > 0 || registers.rip != thread.stepped_pc)) {
    std::ostringstream place;
    place << "the instruction at 0x" << std::hex << thread.stepped_pc
          << " ran, but the recorder does not know it, so its accesses are not counted";
    channel_.send(LossMessage{LossMessage::kUnknownInstruction, place.str()});
  }
  if (registers.cs != kCodeSegment64) let_go(*thread.process, " it runs 32-bit code");
  resume(thread);
  return true;
}

void Supervisor::on_signal(Thread& thread, int signal) {
  if (!thread.ring) return resume(thread, signal);
  siginfo_t info = thread.signal_info();
  if (signal == SIGTRAP && on_trap_signal(thread, info)) return;

  if (is_fault(info)) {
    thread.step = Step::kNone;
    const uint64_t translated = thread.registers().rip;
    if (!make_native(thread)) {
      // Only a program that steps itself traps in added code; it is let go at the next point.
      if (signal == SIGTRAP) return resume(thread);
      channel_.send(LossMessage{LossMessage::kFailure,
                                "a process made the recorder's own code fault, and was ended"});
      ::kill(thread.tid(), SIGKILL);
      return;
    }
    if (reinterpret_cast<uint64_t>(info.si_addr) == translated)
      info.si_addr = std::bit_cast<void*>(thread.registers().rip);
    thread.held.push_front(info);
    return resume(thread);
  }

  const Disposition disposition = disposition_of(thread.tid(), signal);
  const SignalAction& trap = thread.process->trap_action;
  const bool is_kept_here = signal == SIGTRAP && !thread.runs_natively;
  const bool is_caught = is_kept_here ? trap.has_handler() : disposition == Disposition::kCaught;
  const bool is_ignored = is_kept_here ? trap.is_ignored() : disposition == Disposition::kIgnored;
  const bool runs_freely = thread.step == Step::kNone && !thread.is_native && !thread.call &&
                           !thread.own_mask && !thread.process->is_leaving &&
                           !thread.space().native.is_parking;
  if (is_caught && runs_freely && thread.brake.begins_pause(info, resting_pc(thread))) {
    braking_.insert(thread.tid());
    return set_going(thread, signal);
  }
  if (is_caught) {
    thread.held.push_back(info);
    // A step towards a point is still to be made, or its trap is still to come.
    if (thread.step == Step::kToPoint) return thread.go_on(PTRACE_SINGLESTEP);
    thread.step = Step::kNone;
    return resume(thread);
  }
  // Natively an ignored signal interrupts nothing, but under ptrace it does.
  // A write raises these two itself, and would do so again.
  const bool is_from_call = (signal == SIGPIPE || signal == SIGXFSZ) &&
                            thread.registers().rax != static_cast<uint64_t>(-EINTR);
  if (is_ignored && !is_from_call && thread.step == Step::kNone) continue_interrupted_call(thread);
  if (thread.step != Step::kNone) return thread.go_on(PTRACE_SINGLESTEP, is_ignored ? 0 : signal);
  resume(thread, is_ignored ? 0 : signal);
}

void Supervisor::deliver_held_signal(Thread& thread) {
  prepare_way(thread);
  // The function may have been patched by the time that the handler returns.
  NativeState& native = thread.space().native;
  unsigned long long& pc = thread.registers().rip;
  if (const uint64_t place = native.patches.safe_place(pc); place != pc) {
    pc = place;
    ++native.frames_in_trampolines;
  }
  if (thread.runs_natively) {
    thread.is_native = false;
    if (native.is_parking) thread.interrupt();
    return thread.go_on(PTRACE_CONT, take_held_signal(thread));
  }
  Process& process = *thread.process;
  const bool needs_trap_action = thread.held.front().si_signo == SIGTRAP && !thread.blocks_trap &&
                                 process.trap_action.has_handler();
  const bool has_blockers = needs_trap_action && stop_trap_blockers(thread);
  process.is_trap_action_lost |= has_blockers;
  if (needs_trap_action && restore_trap_action(thread)) thread.return_to_signal_stop(process.pid);
  thread.entering_signal = take_held_signal(thread);
  thread.had_trap_flag = (thread.registers().eflags & kTrapFlag) != 0;
  thread.step = Step::kIntoHandler;
  thread.go_on(PTRACE_SINGLESTEP, thread.entering_signal);
  // No thread that blocks the signal may go on before the kernel has read its action.
  if (needs_trap_action && process.threads.size() > 1) thread.await_stop();
}

// Returns when it must next be called, if at all.
std::optional<TimerBrake::Clock::time_point> Supervisor::end_timer_pauses() {
  std::optional<TimerBrake::Clock::time_point> next;
  std::erase_if(braking_, [&](pid_t tid) {
    const auto found = threads_.find(tid);
    const auto due = found != threads_.end() ? found->second->brake.due() : std::nullopt;
    if (!due) return true;
    if (*due <= TimerBrake::Clock::now()) {
      found->second->interrupt();
      return true;
    }
    next = std::min(next.value_or(*due), *due);
    return false;
  });
  return next;
}

bool Supervisor::must_wait_for_room(Thread& thread) {
  ThreadControl& control = thread.ring->control();
  if (channel_.is_closed()) control.chunks_freed = control.chunks_filled.load();
  control.wants_room = 1;
  if (control.is_half_empty()) return false;
  thread.wait = Thread::Wait::kForRoom;
  channel_.send(Wake{});
  return true;
}

void Supervisor::detach(Thread& thread, int signal, const std::optional<WatchedCall>& unfinished) {
  if (is_in_an_arena(thread.registers().gs_base)) thread.registers().gs_base = 0;
  if (thread.ring) {
    restore_return_address(thread);
    const AllocatorPatches& patches = thread.space().native.patches;
    if (patches.is_applied()) thread.registers().rip = patches.safe_place(thread.registers().rip);
  }
  // In the middle of a system call, or with a signal to deliver, no other call can be made.
  const bool is_between_calls =
      thread.registers().orig_rax == UINT64_MAX && thread.held.empty() && signal == 0;
  if (is_between_calls) restore_trap_action(thread);
  const int held = take_held_signal(thread);
  if (unfinished && is_between_calls) {
    transfers_.take_over(thread, *unfinished);
  } else {
    thread.go_on(PTRACE_DETACH, held != 0 ? held : signal);
  }
  remove(thread.tid(), false);
}

void Supervisor::resume(Thread& thread, int signal) {
  thread.wait = Thread::Wait::kNone;
  if (thread.ring && channel_.is_closed())
    thread.ring->control().chunks_freed = thread.ring->control().chunks_filled.load();
  const bool is_leaving = thread.process->is_leaving;
  if (thread.call && thread.call->may_block && thread.call->is_entered) {
    if (is_leaving || lets_all_go_) thread.interrupt();
    return thread.go_on(PTRACE_SYSCALL);
  }
  // A process that is let go alone may be about to be traced by another, so it is left at once.
  // Nor does the supervisor stay for a wait, which in an idle server may never end.
  const bool is_half_done =
      thread.call && thread.call->transfer && !thread.call->transfer->only_waits() && lets_all_go_;
  if (is_leaving || !thread.held.empty()) {
    const std::optional<WatchedCall> unfinished = is_half_done ? thread.call : std::nullopt;
    if ((!is_leaving && is_within_patch(thread)) || !make_native(thread))
      return step_towards_point(thread, signal);
    return is_leaving ? detach(thread, signal, unfinished) : deliver_held_signal(thread);
  }
  if (!thread.ring) return thread.go_on(PTRACE_CONT, signal);

  const NativeState& native = thread.space().native;
  if (thread.is_native) continue_interrupted_call(thread);
  const bool is_between_calls =
      !thread.call || (thread.call->may_block && lets_all_go_ && native.is_parking);
  if (is_between_calls && signal == 0 &&
      (native.is_parking || native.is_wanted || native.is_set_up != false ||
       thread.runs_natively)) {
    if (!is_half_done && !make_native(thread)) return step_towards_point(thread, 0);
    restore_own_mask(thread);
    if (native.is_parking) {
      thread.wait = Thread::Wait::kForOthers;
      return;
    }
  }
  restore_own_mask(thread);
  set_going(thread, signal);
}

void Supervisor::set_going(Thread& thread, int signal) {
  Space& space = thread.space();
  const bool is_placed = thread.is_native && !thread.call;
  if (is_placed) prepare_way(thread);
  // The modules of a process that has been attached to are known only now.
  may_switch_ |= is_placed && thread.runs_natively && !should_run_natively(space);
  while (signal == 0 && !thread.ring->prepare_to_run()) {
    if (must_wait_for_room(thread)) return;
  }
  if (is_placed) {
    user_regs_struct& registers = thread.registers();
    if (registers.rip == space.native.entry_point) {
      space.native.entry_point = 0;
      may_switch_ = true;
    }
    const bool is_indirect = std::exchange(thread.is_indirect, false);
    registers.rip = thread.runs_natively ? space.native.patches.safe_place(registers.rip)
                                         : space.code->entry_for(registers.rip, is_indirect,
                                                                 space.memory, thread.tid());
    // The kernel must not take the new rip for the end of a call that it could restart.
    registers.orig_rax = UINT64_MAX;
  }
  thread.is_native = false;
  if (space.native.is_parking && !thread.call) thread.interrupt();
  const bool is_braking = thread.brake.apply(thread);
  thread.go_on(thread.call || is_braking ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

}  // namespace footfall::native
