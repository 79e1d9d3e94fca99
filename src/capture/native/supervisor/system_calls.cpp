#include "capture/native/supervisor/system_calls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "capture/engine/hook_kind.h"
#include "capture/native/protocol/privileged.h"

namespace footfall::native {

namespace {

constexpr uint64_t kHugePageBytes = 2 << 20;
constexpr std::array kArgumentRegisters = {kRdi, kRsi, kRdx, kR10, kR8, kR9};

constexpr auto kWatched = std::to_array<long>(
    {SYS_mmap,       SYS_munmap, SYS_mremap,       SYS_mprotect,       SYS_pkey_mprotect, SYS_brk,
     SYS_shmat,      SYS_shmdt,  SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,  SYS_clone,
     SYS_clone3,     SYS_fork,   SYS_vfork,        SYS_execve,         SYS_execveat,      SYS_exit,
     SYS_arch_prctl, SYS_ptrace, SYS_rseq,         SYS_mlockall,       SYS_madvise});

std::string in_proc(const Thread& thread, const std::string& rest) {
  return "/proc/" + std::to_string(thread.tid()) + "/" + rest;
}

CallVerdict judge_exec(const Thread& thread, int folder, uint64_t name_address) {
  const std::string name = thread.space().memory.read_text(name_address, PATH_MAX);
  const std::string base = name.starts_with('/') ? "root"
                           : folder == AT_FDCWD  ? "cwd"
                                                 : "fd/" + std::to_string(folder);
  const std::string path = in_proc(thread, name.empty() ? base : base + "/" + name);
  const std::optional<std::string> loss = loss_if_privileged(path, name);
  return loss ? CallVerdict{CallVerdict::kLetGo, *loss} : CallVerdict{};
}

std::optional<Mapping> present_mapping(const Thread& thread, uint64_t address) {
  const std::vector<Mapping> all = mappings_of(thread.tid());
  const Mapping* const found = mapping_at(all, address);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

uint64_t clone_flags_of(const Thread& thread, const WatchedCall& call) {
  if (call.number == SYS_clone3)
    return thread.space().memory.read<uint64_t>(call.arguments[0]).value_or(0);
  return call.number == SYS_clone   ? call.arguments[0]
         : call.number == SYS_vfork ? CLONE_VM | CLONE_VFORK
                                    : 0;
}

// As the kernel does, it aligns a mapping that could be whole huge pages.
uint64_t reserve(Thread& thread, WatchedCall& call, uint64_t bytes) {
  if (thread.space().is_attached) return 0;
  call.has_other_arguments = true;
  call.reserved_bytes = round_up(bytes);
  return call.reserved = thread.space().placement.reserve(
             call.reserved_bytes,
             call.reserved_bytes % kHugePageBytes == 0 ? kHugePageBytes : kPageBytes);
}

// mremap takes no hint, so a mapping that must move is given a fixed place, which must be free.
void steer_remap(Thread& thread, WatchedCall& call) {
  const auto& [start, old_bytes, new_bytes, flags, place, unused] = call.arguments;
  const std::vector<Mapping> all = mappings_of(thread.tid());
  Placement& placement = thread.space().placement;
  for (const Mapping& one : all) {
    placement.take(one.start, one.end);
    if (one.start <= start && start < one.end) call.moved = one;
  }
  if (flags != MREMAP_MAYMOVE || old_bytes == 0 || round_up(new_bytes) <= round_up(old_bytes))
    return;
  if (placement.is_free(start + round_up(old_bytes), start + round_up(new_bytes))) {
    call.reserved = start + round_up(old_bytes);
    call.reserved_bytes = round_up(new_bytes) - round_up(old_bytes);
    return placement.take(call.reserved, call.reserved + call.reserved_bytes);
  }
  if (reserve(thread, call, new_bytes) == 0) return;
  thread.registers().r10 |= MREMAP_FIXED;
  thread.registers().r8 = call.reserved;
}

CallVerdict judge(Thread& thread, WatchedCall& call) {
  const auto& [first, second, third, fourth, fifth, sixth] = call.arguments;
  const Space& space = thread.space();
  switch (call.number) {
    case SYS_mmap:
      if (first == 0 && (fourth & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)) == 0)
        thread.registers().rdi = reserve(thread, call, second);
      if ((fourth & MAP_FIXED) == 0) return {};
      [[fallthrough]];
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      if (!space.arena->overlaps(first, second)) return {};
      return {CallVerdict::kLetGo, " it changes the mapping of the recorder's memory"};
    case SYS_mremap:
      steer_remap(thread, call);
      return {};
    case SYS_madvise: {
      const auto advice = static_cast<int>(third);
      const bool changes_pages = advice == MADV_DONTNEED || advice == MADV_REMOVE ||
                                 advice == MADV_HUGEPAGE || advice == MADV_NOHUGEPAGE;
      return {changes_pages ? CallVerdict::kWatch : CallVerdict::kRunUnwatched};
    }
    case SYS_shmdt:
      call.moved = present_mapping(thread, first);
      return {};
    case SYS_rt_sigaction:
      if (static_cast<int>(first) != SIGTRAP) return {CallVerdict::kRunUnwatched};
      if (second != 0) call.new_action = space.memory.read<SignalAction>(second);
      return {};
    case SYS_rt_sigprocmask:
      return {second == 0 ? CallVerdict::kRunUnwatched : CallVerdict::kWatch};
    case SYS_clone:
    case SYS_clone3:
    case SYS_vfork:
      call.clone_flags = clone_flags_of(thread, call);
      if ((call.clone_flags & CLONE_UNTRACED) == 0) return {};
      return {CallVerdict::kLetGo, " it uses ptrace, as LeakSanitizer does at exit"};
    case SYS_execve:
      return judge_exec(thread, AT_FDCWD, first);
    case SYS_execveat:
      return judge_exec(thread, static_cast<int>(first), second);
    case SYS_arch_prctl:
      if (first != ARCH_SET_GS && first != ARCH_GET_GS) return {};
      return {CallVerdict::kLetGo, " it uses the gs register"};
    case SYS_ptrace:
      return {CallVerdict::kLetGo, " it uses ptrace",
              static_cast<pid_t>(first != PTRACE_TRACEME ? second : 0)};
    case SYS_rseq:
      // A restartable sequence is no longer atomic once its code has moved. But glibc aborts if
      // a new thread is refused what the first was granted.
      return {space.is_attached ? CallVerdict::kRunUnwatched : CallVerdict::kRefuse};
    case SYS_open:
    case SYS_openat: {
      // Through that file, the program can change code that is not writable.
      const std::string path = space.memory.read_text(call.number == SYS_open ? first : second, 64);
      if (!path.starts_with("/proc/") || !path.ends_with("/mem"))
        return {CallVerdict::kRunUnwatched};
      return {CallVerdict::kLetGo, " it opens " + path + " for writing"};
    }
    case SYS_mlockall:
      // Otherwise the kernel would fill the whole arena.
      call.has_other_arguments = true;
      if ((first & MCL_CURRENT) != 0) thread.registers().rdi |= MCL_ONFAULT;
      return {};
    case SYS_write:
    case SYS_writev:
      // footfall's line of progress is where the program is about to write.
      if (thread.ring->control().is_progress_shown.exchange(0) != 0 && ::isatty(STDERR_FILENO) == 1)
        std::ignore = ::write(STDERR_FILENO, "\033[K", 3);
      return {CallVerdict::kRunUnwatched};
    default:
      return {};
  }
}

void note_unmapped(Thread& thread, uint64_t start, uint64_t bytes) {
  thread.space().code->forget(start, start + bytes, true);
  thread.ring->note(EventKind::kUnmap, {start, bytes});
}

void note_mapped(Thread& thread, uint64_t start, uint64_t bytes, const Mapping& like,
                 uint64_t flags = 0) {
  const ThreadControl& control = thread.ring->control();
  if (control.minus_watched_sp != 0 && kind_of_hook(control.call_kind) != HookKind::kJoins)
    flags = (flags & ~kMapForStack) | kMapByAllocator;
  if (like.is_shared) flags |= kMapShared | like.inode << kMapInodeShift;
  thread.space().code->forget(start, start + bytes, true);
  thread.space().placement.take(start, start + bytes);
  const bool is_file = like.name.starts_with('/');
  thread.ring->note(EventKind::kMap,
                    {start, bytes, is_file ? like.offset : 0, like.protection | flags},
                    is_file ? like.name : "");
}

void after_map(Thread& thread, const WatchedCall& call, uint64_t start) {
  const auto& [hint, bytes, protection, flags, fd, offset] = call.arguments;
  Mapping like{.protection = static_cast<int>(protection & (PROT_READ | PROT_WRITE | PROT_EXEC)),
               .is_shared = (flags & MAP_SHARED) != 0,
               .offset = offset,
               .name = ""};
  if ((flags & MAP_ANONYMOUS) == 0) {
    const std::string file = in_proc(thread, "fd/" + std::to_string(static_cast<int>(fd)));
    std::error_code ignored;
    like.name = std::filesystem::read_symlink(file, ignored);
    if (struct stat status{}; like.is_shared && ::stat(file.c_str(), &status) == 0)
      like.inode = status.st_ino;
  }
  uint64_t noted = (flags & MAP_STACK) != 0 ? kMapForStack : 0;
  uint64_t page_bytes = kPageBytes;
  if ((flags & MAP_HUGETLB) != 0) {
    const uint64_t shift = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
    page_bytes = shift != 0 ? uint64_t{1} << shift : kHugePageBytes;
    noted |= uint64_t{static_cast<unsigned>(std::countr_zero(page_bytes))} << kMapPageSizeShift;
  }
  note_mapped(thread, start, (bytes + page_bytes - 1) / page_bytes * page_bytes, like, noted);
}

void after_remap(Thread& thread, const WatchedCall& call, uint64_t start) {
  const uint64_t old_start = call.arguments[0];
  const uint64_t old_bytes = round_up(call.arguments[1]);
  const uint64_t bytes = round_up(call.arguments[2]);
  const uint64_t kept = start == old_start ? std::min(bytes, old_bytes) : 0;
  const bool has_unmapped = old_bytes > kept && (call.arguments[3] & MREMAP_DONTUNMAP) == 0;
  if (has_unmapped) {
    note_unmapped(thread, old_start + kept, old_bytes - kept);
    thread.space().placement.release(old_start + kept, old_start + old_bytes);
  }
  if (bytes > kept)
    note_mapped(thread, start + kept, bytes - kept, call.moved.value_or(Mapping{}),
                kept > 0       ? kMapExtended
                : has_unmapped ? kMapMoved
                               : 0);
}

void after_break(Thread& thread, uint64_t end) {
  const uint64_t before = std::exchange(thread.space().heap_end, end);
  if (end > before)
    note_mapped(thread, before, end - before, {.protection = PROT_READ | PROT_WRITE, .name = ""});
  if (end < before) note_unmapped(thread, end, before - end);
}

void after_trap_action(Thread& thread, const WatchedCall& call) {
  Process& process = *thread.process;
  if (process.is_trap_action_lost && call.arguments[2] != 0)
    thread.space().memory.write_value(call.arguments[2], process.trap_action);
  if (!call.new_action) return;
  // The kernel keeps only the flags that it knows, and the signals that can be blocked.
  constexpr uint64_t kRestorerAndTagBits = 0x400'0800;
  constexpr uint64_t kKnownFlags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                   SA_RESTART | SA_NODEFER | SA_RESETHAND | kRestorerAndTagBits;
  process.trap_action = *call.new_action;
  process.trap_action.flags &= kKnownFlags;
  process.trap_action.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
  // Another thread's trap may have come since the call.
  process.is_trap_action_lost = process.threads.size() > 1;
}

}  // namespace

std::span<const long> watched_system_calls() { return kWatched; }

WatchedCall call_in_registers(Thread& thread, uint64_t number) {
  WatchedCall call{.number = static_cast<int>(number)};
  for (size_t i = 0; i < call.arguments.size(); ++i)
    call.arguments[i] = thread.general(kArgumentRegisters[i]);
  return call;
}

bool makes_child(long number) {
  return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork;
}

void watch_native_clone(Thread& thread) {
  WatchedCall& call = thread.call.emplace(call_in_registers(thread, thread.registers().orig_rax));
  call.clone_flags = clone_flags_of(thread, call);
  call.next_pc = thread.registers().rip;
  call.is_entered = true;
}

CallVerdict before_system_call(Thread& thread, uint64_t next_pc) {
  WatchedCall call = call_in_registers(thread, thread.registers().rax);
  call.next_pc = next_pc;
  call.translated_next = thread.registers().rip + kSystemCallBytes;
  call.awaits_child = makes_child(call.number);
  CallVerdict verdict = judge(thread, call);
  if (verdict.kind == CallVerdict::kWatch) thread.call = std::move(call);
  return verdict;
}

// Memory is reported gone before it goes, because another thread could map it again at once.
void at_system_call_entry(Thread& thread, const WatchedCall& call) {
  const uint64_t start = call.arguments[0];
  if (call.number == SYS_munmap && start % kPageBytes == 0 && round_up(call.arguments[1]) != 0)
    note_unmapped(thread, start, round_up(call.arguments[1]));
}

void after_system_call(Thread& thread, const WatchedCall& call) {
  const uint64_t result = thread.registers().rax;
  const uint64_t first = call.arguments[0];
  Space& space = thread.space();
  if (call.reserved != 0)
    space.placement.release(call.reserved, call.reserved + call.reserved_bytes);
  switch (call.number) {
    case SYS_rt_sigreturn:
      thread.ring->note(EventKind::kSignalReturn);
      thread.is_native = true;
      [[fallthrough]];
    case SYS_rt_sigprocmask:
      thread.blocks_trap = (thread.signal_mask() & signal_bit(SIGTRAP)) != 0;
      return;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      // Even one that fails may have changed a part.
      return space.code->forget(first, first + round_up(call.arguments[1]), false);
    default:
      if (is_failure(result)) return;
  }
  switch (call.number) {
    case SYS_mmap:
      return after_map(thread, call, result);
    case SYS_munmap:
      return space.placement.release(first, first + round_up(call.arguments[1]));
    case SYS_mremap:
      return after_remap(thread, call, result);
    case SYS_madvise:
      return thread.ring->note(
          EventKind::kAdvise, {first, call.arguments[1], static_cast<uint32_t>(call.arguments[2])});
    case SYS_brk:
      return after_break(thread, result);
    case SYS_shmat:
      if (const std::optional<Mapping> mapping = present_mapping(thread, result))
        note_mapped(thread, result, mapping->end - result, *mapping);
      return;
    case SYS_shmdt:
      if (!call.moved) return;
      note_unmapped(thread, first, call.moved->end - first);
      return space.placement.release(first, call.moved->end);
    case SYS_rt_sigaction:
      return after_trap_action(thread, call);
    case SYS_arch_prctl:
      thread.ring->control().fs_base = thread.registers().fs_base;
      return;
    default:
      return;
  }
}

bool repeat_without_hint(Thread& thread, WatchedCall& call) {
  user_regs_struct& registers = thread.registers();
  if (call.number != SYS_mmap || call.reserved == 0 || !is_failure(registers.rax)) return false;
  const uint64_t hint = std::exchange(call.reserved, 0);
  thread.space().placement.release(hint, hint + call.reserved_bytes);
  registers.rdi = 0;
  registers.rax = SYS_mmap;
  registers.rip -= kSystemCallBytes;
  return true;
}

void end_system_call(Thread& thread) {
  const std::optional<WatchedCall> call = std::exchange(thread.call, std::nullopt);
  if (call && call->has_other_arguments) thread.set_arguments(call->arguments);
}

}  // namespace footfall::native
