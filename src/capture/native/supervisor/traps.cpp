// What the supervisor does when translated code asks for it.
#include <cerrno>

#include "capture/native/supervisor/cpu_model.h"
#include "capture/native/supervisor/supervisor.h"
#include "capture/native/supervisor/system_calls.h"
#include "runtime/requests.h"

namespace footfall::native {

namespace {

constexpr size_t kMostCounts = 16;
constexpr size_t kMostNamesBytes = 4096;

}  // namespace

void Supervisor::on_trap(Thread& thread, const Point& point) {
  if (point.kind == Point::kWatchedCall) return on_watched_call(thread, point);
  user_regs_struct& registers = thread.registers();
  ThreadControl& control = thread.ring->control();
  for (uint8_t reg = 0; reg < kNoRegister; ++reg) {
    if ((point.saved >> reg & 1) != 0) thread.general(Register{reg}) = control.saved[reg];
  }
  registers.rip = point.kind == Point::kLookupMiss ? control.target : point.pc;
  thread.is_native = true;
  switch (point.kind) {
    case Point::kLookupMiss:
      thread.is_indirect = true;
      break;
    case Point::kChangedCode:
      thread.space().code->drop_block(point.pc);
      break;
    case Point::kRequest:
      on_request(thread);
      if (thread.wait == Thread::Wait::kForCounts) return;
      break;
    case Point::kCpuid: {
      const auto answer = modelled_cpuid(options_.isa, registers.rax, registers.rcx);
      for (size_t i = 0; const Register reg : {kRax, kRbx, kRcx, kRdx})
        thread.general(reg) = answer[i++];
      break;
    }
    case Point::kXgetbv:
      registers.rax = enabled_state_;
      registers.rdx = 0;
      break;
    case Point::kSetsFs:
      control.fs_base = registers.fs_base;
      break;
    case Point::kUsesGs:
      let_go(*thread.process, " it uses the gs register");
      break;
    case Point::kRunNatively:
      if (!thread.held.empty() || thread.process->is_leaving) break;
      // The address may become code without a change that the supervisor sees.
      thread.space().code->drop_block(point.pc);
      thread.step = Thread::Step::kNatively;
      thread.stepped_pc = point.pc;
      return thread.go_on(PTRACE_SINGLESTEP);
    default:
      break;
  }
  resume(thread);
}

void Supervisor::on_watched_call(Thread& thread, const Point& point) {
  user_regs_struct& registers = thread.registers();
  registers.rip += kTrapToSystemCall;
  // A signal that is waiting comes first, and the call is made again after its handler.
  if (!thread.held.empty() || thread.process->is_leaving) return resume(thread);
  const Point* const after = thread.space().code->point_at(registers.rip + kSystemCallBytes);
  const CallVerdict verdict =
      before_system_call(thread, after != nullptr ? after->pc : point.pc + kSystemCallBytes);
  if (verdict.kind == CallVerdict::kRefuse) {
    registers.rip += kSystemCallBytes;
    registers.rax = -ENOSYS;
    registers.r11 = registers.eflags;
  } else if (verdict.kind == CallVerdict::kLetGo) {
    let_go(*thread.process, verdict.reason);
    if (const auto other = threads_.find(verdict.other); other != threads_.end())
      let_go(*other->second->process, " another process traces it");
    last_leavers_.insert(thread.tid());
    return;
  }
  resume(thread);
}

void Supervisor::on_request(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  const ProgramMemory& memory = thread.space().memory;
  const auto [request, first, second, third] =
      memory.read<std::array<uint64_t, 4>>(registers.rax).value_or(std::array<uint64_t, 4>{});
  switch (request) {
    case FOOTFALL_REQUEST_START:
    case FOOTFALL_REQUEST_STOP:
      return thread.ring->note(request == FOOTFALL_REQUEST_START ? EventKind::kRecordingStart
                                                                 : EventKind::kRecordingStop);
    case FOOTFALL_REQUEST_BEGIN:
    case FOOTFALL_REQUEST_END:
      return thread.ring->note(
          request == FOOTFALL_REQUEST_BEGIN ? EventKind::kRegionBegin : EventKind::kRegionEnd, {},
          memory.read_text(first, FOOTFALL_MAX_REGION_NAME_BYTES));
    case FOOTFALL_REQUEST_HELLO:
      registers.rdx = 1;
      return;
    case FOOTFALL_REQUEST_READ:
      if (third > kMostCounts || thread.process->is_leaving) return;
      thread.counts_address = second;
      thread.counts_wanted = third;
      thread.ring->note(Note::kRead, {}, memory.read_text(first, kMostNamesBytes));
      thread.ring->post();
      thread.wait = Thread::Wait::kForCounts;
      return channel_.send(Wake{});
    default:
      return;  // It is meant for Valgrind, and does nothing natively.
  }
}

void Supervisor::answer_counts(Thread& thread, const Counts& counts) {
  if (thread.wait != Thread::Wait::kForCounts) return;
  if (counts.values) {
    std::vector<uint64_t> values;
    for (const std::optional<uint64_t>& value : *counts.values)
      values.push_back(value.value_or(FOOTFALL_NOT_SIMULATED));
    values.resize(thread.counts_wanted, FOOTFALL_NOT_SIMULATED);
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                                 values.size() * sizeof(uint64_t));
    thread.registers().rdx = thread.space().memory.write(thread.counts_address, bytes) ? 1 : 0;
  }
  resume(thread);
}

}  // namespace footfall::native
