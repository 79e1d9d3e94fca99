// SPDX-License-Identifier: GPL-2.0-or-later
#include "failure.h"

#include "core.h"

#include "pub_tool_libcprint.h"

#include "link.h"

static Bool exit_is_expected;

void failure_expect_exit(void) { exit_is_expected = True; }

// footfall knows a message of failure by the word "fatal".
static void report_exit(Int status) {
  // With these Valgrind says, as a shell does, that the program could not have run natively either.
  enum { kNotExecutable = 126, kNotFound = 127 };
  if (link_is_up()) {
    VG_(umsg)("a fatal error ended Valgrind with status %d\n", status);
  } else if (status != kNotExecutable && status != kNotFound) {
    link_report_failed_start("a fatal error kept Valgrind from starting it; see its message\n");
  }
}

// Each of Valgrind's ways to exit ends in this call, even before the tool has been set up.
SysRes __real_vgPlain_do_syscall(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord,
                                 RegWord, RegWord);
SysRes __wrap_vgPlain_do_syscall(UWord number, RegWord a, RegWord b, RegWord c, RegWord d,
                                 RegWord e, RegWord f, RegWord g, RegWord h) {
  if (number == __NR_exit_group && !exit_is_expected) {
    exit_is_expected = True;  // in case the report fails too
    report_exit((Int)a);
  }
  return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
}
