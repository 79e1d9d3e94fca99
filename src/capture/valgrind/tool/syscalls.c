// SPDX-License-Identifier: GPL-2.0-or-later
#include "syscalls.h"

#include "core.h"

#include "pub_tool_libcprint.h"

#include "changing_code.h"
#include "events.h"
#include "ring.h"

// footfall shows its progress at the terminal's cursor, where the program is about to write.
static void erase_progress(Int fd) {
  struct vki_termios settings;
  if ((fd != 1 && fd != 2) || !ring_page.control.progress_is_shown ||
      sr_isError(ff_syscall(__NR_ioctl, fd, VKI_TCGETS, (RegWord)&settings, 0))) {
    return;
  }
  ring_page.control.progress_is_shown = 0;
  VG_(write)(fd, "\033[K", 3);
}

static Bool* is_running;  // by thread: it is in no system call
static UInt running_count;

static void set_running(ThreadId tid, Bool runs) {
  if (is_running[tid] == runs) return;
  is_running[tid] = runs;
  running_count = runs ? running_count + 1 : running_count - 1;
  __atomic_store_n(&ring_page.control.is_in_calls, running_count == 0, __ATOMIC_RELAXED);
}

void syscalls_note_running(ThreadId tid) { set_running(tid, True); }

void syscalls_reset(void) {
  if (is_running == NULL) is_running = VG_(malloc)("footfall.running", VG_N_THREADS * sizeof(Bool));
  VG_(memset)(is_running, 0, VG_N_THREADS * sizeof(Bool));
  running_count = 0;
}

// Valgrind spends far longer on most of these than the kernel does. The first three are short, but
// other threads take the core there.
static Bool is_inflated(UInt number) {
  return number == __NR_sched_yield || number == __NR_getrusage || number == __NR_clock_gettime ||
         number == __NR_mmap || number == __NR_munmap || number == __NR_mprotect ||
         number == __NR_mremap || number == __NR_brk || number == __NR_execve ||
         number == __NR_clone || number == __NR_vfork || number == __NR_exit_group;
}

static void before_syscall(ThreadId tid, UInt number, UWord* arguments, UInt count) {
  if (number == __NR_exit || number == __NR_exit_group) {
    const ULong code = arguments[0];
    ring_put_packet(kFfExitCode, &code, sizeof code, NULL, 0);
  }
  ring_publish();  // it may block for long
  if (!is_inflated(number)) set_running(tid, False);
  events_note_syscall(number, arguments);
  changing_code_note_syscall(number, arguments);
  if (number == __NR_write || number == __NR_writev) erase_progress((Int)arguments[0]);
}

static void after_syscall(ThreadId tid, UInt number, UWord* arguments, UInt count, SysRes result) {
  if (number == __NR_madvise && !sr_isError(result))
    events_note_advice(tid, arguments[0], arguments[1], arguments[2]);
  if (number == __NR_mmap && sr_isError(result) && arguments[1] >> 30 != 0) {
    VG_(umsg)(FF_MAPPING_REFUSED "%lu\n", arguments[1] >> 30);
  }
}

void syscalls_subscribe(void) { VG_(needs_syscall_wrapper)(before_syscall, after_syscall); }
