#include "capture/native/supervisor/native_stretches.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>

#include "capture/engine/hook_kind.h"
#include "capture/native/supervisor/startup.h"

namespace footfall::native {

namespace {

std::vector<Mapping> own_mappings(const Thread& thread) {
  std::vector<Mapping> all = mappings_of(thread.tid());
  std::erase_if(all, [&](const Mapping& one) {
    return thread.space().arena->overlaps(one.start, one.end - one.start) ||
           one.name == "[vsyscall]";
  });
  return all;
}

void note_found(Thread& thread, const Mapping& one, const std::vector<Mapping>& details) {
  const Mapping* const detail = mapping_at(details, one.start);
  const uint64_t page_bytes = detail != nullptr ? detail->page_bytes : kPageBytes;
  uint64_t flags = kMapFound | one.protection;
  if (one.name == "[heap]") flags |= kMapByAllocator;
  if (one.name == "[stack]") flags |= kMapForStack;
  if (one.is_shared) flags |= kMapShared | one.inode << kMapInodeShift;
  if (page_bytes != kPageBytes)
    flags |= uint64_t{static_cast<unsigned>(std::countr_zero(page_bytes))} << kMapPageSizeShift;
  const bool is_file = one.inode != 0;
  thread.ring->note(EventKind::kMap,
                    {one.start, one.end - one.start, is_file ? one.offset : 0, flags},
                    is_file ? one.name : "");
  if (detail != nullptr && detail->advice != 0)
    thread.ring->note(EventKind::kAdvise,
                      {one.start, one.end - one.start, static_cast<uint64_t>(detail->advice)});
}

// After a gap, footfall takes every other page to be in memory.
void note_absent_pages(Thread& thread) {
  NativeState& native = thread.space().native;
  for (const auto& [start, end] : native.absent_pages.find(thread.tid(), native.mappings))
    thread.ring->note(EventKind::kAdvise, {start, end - start, MADV_DONTNEED});
}

void read_trap_action(Thread& thread) {
  Process& process = *thread.process;
  const std::string status = read_proc_file(thread.tid(), "status");
  const auto is_in = [&](const char* set) {
    return (status_value(status, set, 16) & signal_bit(SIGTRAP)) != 0;
  };
  process.trap_action = {is_in("SigIgn") ? 1U : 0U};
  if (!is_in("SigCgt")) return;
  const uint64_t action = thread.ring->address() + offsetof(ThreadControl, arguments);
  thread.inject(routines().injected_call, SYS_rt_sigaction, {SIGTRAP, 0, action, sizeof(uint64_t)});
  thread.return_to_signal_stop(process.pid);
  const auto& words = thread.ring->control().arguments;
  process.trap_action = {words[0], words[1], words[2], words[3]};
}

uint64_t bytes_in_memory(const Arena& arena) {
  constexpr uint64_t kBlockBytes = 512;
  struct stat status {};
  return ::fstat(arena.fd(), &status) == 0 ? status.st_blocks * kBlockBytes : 0;
}

void set_space_up_for_translation(Thread& thread) {
  Space& space = thread.space();
  const bool has_seen_frees = space.native.patches.remove(space.memory);
  note_changed_mappings(thread);
  const std::vector<Mapping>& mappings = space.native.mappings;
  for (const uint64_t page : space.code->map().changed_pages(space.memory, mappings))
    space.code->forget(page, page + kPageBytes, false);
  space.code->map().add_modules(mappings, thread.tid());
  space.code->map().forbid_restartable_sequences();
  space.placement = {};
  space.heap_end = heap_start_of(thread.tid());
  for (const Mapping& one : mappings) {
    space.placement.take(one.start, one.end);
    if (one.name == "[heap]") space.heap_end = one.end;
  }
  read_trap_action(thread);
  thread.ring->note(EventKind::kGap, {has_seen_frees ? 1U : 0U, bytes_in_memory(*space.arena)});
  note_absent_pages(thread);
  // The other threads' rings must have nothing before this.
  thread.ring->post();
}

void set_space_up_natively(Thread& thread) {
  Space& space = thread.space();
  space.native.mappings = own_mappings(thread);
  const bool follows_blocks = !space.native.is_resting;
  if (follows_blocks) space.code->map().add_modules(space.native.mappings, thread.tid());
  space.native.patches.apply(space.code->map().hooks(), follows_blocks, space.memory, *space.arena);
}

uint64_t return_slot(const ThreadControl& control) {
  return -control.minus_watched_sp - sizeof(uint64_t);
}

void leave_translation(Thread& thread) {
  // Otherwise a first thread could end without a word, and be waited for in vain.
  thread.set_options(kTraceOptions | PTRACE_O_TRACEEXIT);
  const Space& space = thread.space();
  ThreadControl& control = thread.ring->control();
  if (const Mapping* const stack = mapping_at(space.native.mappings, thread.stack_end - 1)) {
    control.stack_low =
        stack->name == "[stack]" ? thread.stack_start : std::max(stack->start, thread.stack_start);
    control.stack_high = thread.stack_end;
  }
  if (control.minus_watched_sp == 0) return;
  if (!space.native.patches.is_applied() || (control.call_kind & kHookMayThrow) != 0 ||
      kind_of_hook(control.call_kind) == HookKind::kJoins) {
    control.minus_watched_sp = 0;
    return;
  }
  control.native_return = space.memory.read<uint64_t>(return_slot(control)).value_or(0);
  space.memory.write_value(return_slot(control), routines().native_return);
}

void enter_translation(Thread& thread) {
  constexpr uint64_t kMostCopiedBytes = 1 << 20;
  const user_regs_struct& registers = thread.registers();
  if (registers.gs_base != thread.ring->address()) throw Error("it uses the gs register");
  restore_return_address(thread);
  thread.ring->control().fs_base = registers.fs_base;
  thread.blocks_trap = (thread.signal_mask() & signal_bit(SIGTRAP)) != 0;
  // Of another stack than the thread's own, the size is unknown.
  const bool is_on_own = thread.stack_start <= registers.rsp && registers.rsp < thread.stack_end;
  const uint64_t bytes = is_on_own ? thread.stack_end - registers.rsp : kMostCopiedBytes / 16;
  thread.ring->note(Note::kStack, {registers.rip, registers.rsp, registers.rbp, registers.rbx},
                    thread.space().memory.read(registers.rsp, std::min(bytes, kMostCopiedBytes)));
}

}  // namespace

std::vector<Mapping> lacking_in(const std::vector<Mapping>& these,
                                const std::vector<Mapping>& others) {
  std::vector<Mapping> parts;
  for (const Mapping& one : these) {
    uint64_t at = one.start;
    const auto add_up_to = [&](uint64_t end) {
      if (at >= end) return;
      Mapping& part = parts.emplace_back(one);
      part.offset += at - one.start;
      part.start = at;
      part.end = end;
    };
    for (auto other = std::ranges::upper_bound(others, at, {}, &Mapping::end);
         other != others.end() && other->start < one.end; ++other) {
      if (other->inode != one.inode ||
          (one.inode != 0 && other->start - other->offset != one.start - one.offset))
        continue;
      add_up_to(other->start);
      at = other->end;
    }
    add_up_to(one.end);
  }
  return parts;
}

void note_changed_mappings(Thread& thread, std::vector<Mapping> details) {
  constexpr uint64_t kLeastHugePageBytes = 2 << 20;
  Space& space = thread.space();
  const std::vector<Mapping> known = std::exchange(space.native.mappings, own_mappings(thread));
  for (const Mapping& gone : lacking_in(known, space.native.mappings)) {
    space.code->forget(gone.start, gone.end, true);
    thread.ring->note(EventKind::kUnmap, {gone.start, gone.end - gone.start});
  }
  for (const Mapping& added : lacking_in(space.native.mappings, known)) {
    if (details.empty() && added.end - added.start >= kLeastHugePageBytes)
      details = mappings_of(thread.tid(), "smaps");
    if (!added.name.starts_with("[v")) note_found(thread, added, details);
  }
}

// A C library keeps a thread's own variables at the top of its stack.
void find_stack(Thread& thread, const std::vector<Mapping>& mappings) {
  constexpr uint64_t kMostStackBytes = uint64_t{8} << 30;
  const user_regs_struct& registers = thread.registers();
  thread.stack_start = thread.stack_end = 0;
  const Mapping* const stack = mapping_at(mappings, registers.rsp - 1);
  if (stack == nullptr) return;
  if (stack->name == "[stack]") {
    rlimit limit{};
    ::prlimit(thread.tid(), RLIMIT_STACK, nullptr, &limit);
    const uint64_t below = stack != mappings.data() ? stack[-1].end : 0;
    thread.stack_end = stack->end;
    thread.stack_start =
        stack->end - std::min<uint64_t>({limit.rlim_cur, kMostStackBytes, stack->end - below});
  } else if (stack->name != "[heap]" && registers.fs_base > registers.rsp &&
             stack->holds(registers.fs_base)) {
    thread.stack_start = stack->start;
    thread.stack_end = round_up(registers.fs_base + 1);
  }
  thread.ring->control().stack_low = thread.stack_start;
  thread.ring->control().stack_high = thread.stack_end;
}

void restore_return_address(Thread& thread) {
  ThreadControl& control = thread.ring->control();
  if (!thread.runs_natively || control.minus_watched_sp == 0) return;
  const ProgramMemory& memory = thread.space().memory;
  const bool is_open = memory.read<uint64_t>(return_slot(control)) == routines().native_return;
  if (is_open) memory.write_value(return_slot(control), control.native_return);
  if (!is_open || control.call_kind == FF_SKIPPED_CALL) control.minus_watched_sp = 0;
}

bool restore_trap_action(Thread& thread) {
  Process& process = *thread.process;
  if (!process.is_trap_action_lost || !thread.ring) return false;
  process.is_trap_action_lost = false;
  // The program's own filter might end it for the call, which is seldom needed.
  const Disposition wanted = process.trap_action.has_handler()  ? Disposition::kCaught
                             : process.trap_action.is_ignored() ? Disposition::kIgnored
                                                                : Disposition::kDefault;
  if (has_own_filter(thread.tid()) && disposition_of(thread.tid(), SIGTRAP) == wanted) return false;
  std::memcpy(thread.ring->control().arguments.data(), &process.trap_action, sizeof(SignalAction));
  const uint64_t action = thread.ring->address() + offsetof(ThreadControl, arguments);
  thread.inject(routines().injected_call, SYS_rt_sigaction, {SIGTRAP, action, 0, sizeof(uint64_t)});
  return true;
}

void undo_trampoline(Thread& thread) {
  Space& space = thread.space();
  unsigned long long& pc = thread.registers().rip;
  if (!space.arena->is_in_first_unit(pc)) return;
  pc = space.native.patches.own_place(pc, *space.arena).value_or(pc);
  --space.native.frames_in_trampolines;
}

void prepare_way(Thread& thread) {
  NativeState& native = thread.space().native;
  if ((native.is_wanted || native.is_set_up == true) && restore_trap_action(thread))
    thread.return_to_signal_stop(thread.process->pid);
  if (std::exchange(native.is_set_up, native.is_wanted) != native.is_wanted)
    native.is_wanted ? set_space_up_natively(thread) : set_space_up_for_translation(thread);
  undo_trampoline(thread);
  if (thread.runs_natively != native.is_wanted)
    native.is_wanted ? leave_translation(thread) : enter_translation(thread);
  thread.runs_natively = native.is_wanted;
}

}  // namespace footfall::native
