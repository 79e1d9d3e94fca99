// Signals, and every way in which a stopped thread goes on.
//
// The kernel builds each signal's frame, from the program's own registers. So a thread that a
// signal meets in added code is first single-stepped to a Point. It is then stepped with the
// signal, which stops it at the handler's first instruction, and goes on in that instruction's
// translation.
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "capture/native/supervisor/supervisor.h"
#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

using Step = Thread::Step;

// The signals that an instruction can raise. The kernel would reset the action of a blocked one.
constexpr uint64_t kFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
                             signal_bit(SIGFPE) | signal_bit(SIGTRAP) | signal_bit(SIGSYS);
constexpr uint64_t kIgnoredByDefault =
    signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);
constexpr greg_t kTrapFlag = 0x100;
constexpr uint64_t kVsyscallPage = 0xffff'ffff'ff60'0000;

bool is_fault(const siginfo_t& info) {
  return (kFaults & signal_bit(info.si_signo)) != 0 && info.si_code > 0;
}

// The kernel has just raised SIGTRAP for the recorder, and has unblocked it to do so.
void undo_forced_trap(Thread& thread) {
  Process& process = *thread.process;
  const bool was_blocked = thread.blocks_trap && !thread.own_mask;
  if (was_blocked) thread.set_signal_mask(thread.signal_mask() | signal_bit(SIGTRAP));
  process.is_trap_action_lost |=
      process.trap_action.is_ignored() || (was_blocked && process.trap_action.has_handler());
}

// Returns whether it made a system call for that.
bool restore_trap_action(Thread& thread) {
  Process& process = *thread.process;
  if (!process.is_trap_action_lost || !thread.ring) return false;
  process.is_trap_action_lost = false;
  std::memcpy(thread.ring->control().arguments.data(), &process.trap_action, sizeof(SignalAction));
  const uint64_t action = thread.ring->address() + offsetof(ThreadControl, arguments);
  thread.inject(routines().injected_call, SYS_rt_sigaction, {SIGTRAP, action, 0, sizeof(uint64_t)});
  return true;
}

void restore_own_mask(Thread& thread) {
  if (const std::optional<uint64_t> mask = std::exchange(thread.own_mask, std::nullopt))
    thread.set_signal_mask(*mask);
}

void step_towards_point(Thread& thread, int signal) {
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
  for (siginfo_t& later : std::exchange(thread.held, {})) {
    if (::syscall(SYS_rt_tgsigqueueinfo, thread.process->pid, thread.tid(), later.si_signo,
                  &later) != 0)
      ::tgkill(thread.process->pid, thread.tid(), later.si_signo);
  }
  thread.set_signal_info(first);
  return first.si_signo;
}

// A signal can be delivered only from the stop for a signal, and an injected call ends in another
// kind. This gets the thread back to the right kind, with a signal that is then discarded.
void return_to_signal_stop(Thread& thread) {
  const user_regs_struct registers = thread.registers();
  const uint64_t mask = thread.signal_mask();
  thread.set_signal_mask(~signal_bit(SIGTRAP));
  thread.registers().orig_rax = UINT64_MAX;
  ::tgkill(thread.process->pid, thread.tid(), SIGTRAP);
  thread.run_to_stop(PTRACE_CONT, SIGTRAP);
  thread.registers() = registers;
  thread.set_signal_mask(mask);
}

void deliver_held_signal(Thread& thread) {
  if (thread.held.front().si_signo == SIGTRAP && !thread.blocks_trap &&
      thread.process->trap_action.has_handler() && restore_trap_action(thread))
    return_to_signal_stop(thread);
  thread.entering_signal = take_held_signal(thread);
  thread.had_trap_flag = (thread.registers().eflags & kTrapFlag) != 0;
  thread.step = Step::kIntoHandler;
  thread.go_on(PTRACE_SINGLESTEP, thread.entering_signal);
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
  if (thread.is_native || !thread.ring) return true;
  user_regs_struct& registers = thread.registers();
  if (thread.call && thread.call->transferred != 0) {
    registers.rip = thread.call->translated_next;
    registers.rax = thread.call->transferred;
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

void restart_if_interrupted(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  if (registers.rax == static_cast<uint64_t>(-EINTR) && registers.orig_rax != UINT64_MAX)
    registers.rax = kRestartUnlessHandled;
}

// Returns whether the signal was the recorder's own, and has been dealt with.
bool Supervisor::on_trap_signal(Thread& thread, const siginfo_t& info) {
  user_regs_struct& registers = thread.registers();
  const Point* const point =
      thread.is_native ? nullptr : thread.space().code->point_at(registers.rip - 1);
  const bool is_ring_full = !thread.is_native && registers.rip - 1 == routines().ring_full_trap;
  if (is_ring_full || (point != nullptr && point->is_trap())) {
    thread.step = Step::kNone;
    undo_forced_trap(thread);
    // The program had this signal pending, and the recorder's merged with it.
    if (info.si_code <= 0) ::tgkill(thread.process->pid, thread.tid(), SIGTRAP);
    if (is_ring_full) {
      if (!must_wait_for_room(thread)) resume(thread);
      return true;
    }
    --registers.rip;
    on_trap(thread, Point(*point));
    return true;
  }
  if (info.si_code <= 0 || info.si_code == SI_KERNEL) return false;
  const Step step = std::exchange(thread.step, Step::kNone);
  if (step == Step::kNone) {
    if (info.si_code == TRAP_TRACE) let_go(*thread.process, " it single-steps itself");
    return false;
  }
  // The stop at a handler's entry is no signal, and has its own code.
  info.si_code == SIGTRAP ? note_handler_entry(thread) : undo_forced_trap(thread);
  if (step == Step::kNatively && thread.stepped_pc < kVsyscallPage) {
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

  const std::string status = read_proc_file(thread.tid(), "status");
  const SignalAction& trap = thread.process->trap_action;
  const auto is_in = [&](const char* set) {
    return (status_value(status, set, 16) & signal_bit(signal)) != 0;
  };
  const bool is_caught = signal == SIGTRAP ? trap.has_handler() : is_in("SigCgt");
  const bool is_ignored =
      signal == SIGTRAP
          ? trap.is_ignored()
          : is_in("SigIgn") || (!is_caught && (kIgnoredByDefault & signal_bit(signal)) != 0);
  if (is_caught || (signal == SIGTRAP && thread.blocks_trap && thread.own_mask)) {
    thread.held.push_back(info);
    // A step towards a point is still to be made, or its trap is still to come.
    if (thread.step == Step::kToPoint) return thread.go_on(PTRACE_SINGLESTEP);
    thread.step = Step::kNone;
    return resume(thread);
  }
  // Natively an ignored signal interrupts nothing, but under ptrace it does.
  // A write raises these two itself, and would do so again.
  const bool is_from_call = signal == SIGPIPE || signal == SIGXFSZ;
  if (is_ignored && !is_from_call && thread.step == Step::kNone) continue_interrupted_call(thread);
  if (is_ignored) restart_if_interrupted(thread);
  if (thread.step != Step::kNone) return thread.go_on(PTRACE_SINGLESTEP, is_ignored ? 0 : signal);
  resume(thread, is_ignored ? 0 : signal);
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

void Supervisor::detach(Thread& thread, int signal) {
  if (thread.process->space) thread.registers().gs_base = 0;
  // In the middle of a system call, or with a signal to deliver, no other call can be made.
  const bool is_between_calls =
      thread.registers().orig_rax == UINT64_MAX && thread.held.empty() && signal == 0;
  if (is_between_calls) restore_trap_action(thread);
  const int held = take_held_signal(thread);
  thread.go_on(PTRACE_DETACH, held != 0 ? held : signal);
  remove(thread.tid(), false);
}

void Supervisor::resume(Thread& thread, int signal) {
  thread.wait = Thread::Wait::kNone;
  if (thread.ring && channel_.is_closed())
    thread.ring->control().chunks_freed = thread.ring->control().chunks_filled.load();
  if (thread.process->is_leaving || !thread.held.empty()) {
    if (!make_native(thread)) return step_towards_point(thread, signal);
    return thread.process->is_leaving ? detach(thread, signal) : deliver_held_signal(thread);
  }
  if (!thread.ring) return thread.go_on(PTRACE_CONT, signal);
  while (signal == 0 && !thread.ring->prepare_to_run()) {
    if (must_wait_for_room(thread)) return;
  }
  if (thread.is_native) {
    Space& space = thread.space();
    user_regs_struct& registers = thread.registers();
    registers.rip = space.code->entry_for(registers.rip, std::exchange(thread.is_indirect, false),
                                          space.memory, thread.tid());
    // The kernel must not take the new rip for the end of a call that it could restart.
    registers.orig_rax = UINT64_MAX;
    thread.is_native = false;
  }
  thread.go_on(thread.call ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

}  // namespace footfall::native
