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

static void before_syscall(ThreadId tid, UInt number, UWord* arguments, UInt count) {
  if (number == __NR_exit || number == __NR_exit_group) {
    const ULong code = arguments[0];
    ring_put_packet(kFfExitCode, &code, sizeof code, NULL, 0);
  }
  ring_publish();  // it may block for long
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
