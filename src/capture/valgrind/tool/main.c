// SPDX-License-Identifier: GPL-2.0-or-later
// footfall's Valgrind tool: it writes a record for each block of code that the program runs into
// a ring that footfall reads. It is started by footfall, never by hand.
//
// The linker sends some calls inside Valgrind to the __wrap_ functions here and in other files.
#include "core.h"

#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"

#include "changing_code.h"
#include "events.h"
#include "failure.h"
#include "instrument.h"
#include "link.h"
#include "process.h"
#include "syscalls.h"

static Long inherited_fd = -1;

typedef IRExpr* (*Specialiser)(const HChar*, IRExpr**, IRStmt**, Int);
typedef Bool (*PreciseState)(Int, Int, VexRegisterUpdates);
IRSB* __real_do_iropt_BB(IRSB*, Specialiser, PreciseState, VexRegisterUpdates, Addr, VexArch);

IRSB* __wrap_do_iropt_BB(IRSB* block, Specialiser specialiser, PreciseState precise,
                         VexRegisterUpdates updates, Addr address, VexArch machine) {
  if (events_recording()) block = instrument_before_optimiser(block);
  block = __real_do_iropt_BB(block, specialiser, precise, updates, address, machine);
  if (events_recording()) instrument_after_optimiser(block);
  return block;
}

// footfall reads symbols itself. Valgrind's reader would take most of the start-up time, and
// version 3.19's aborts on the DWARF 5 that clang writes.
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own_files, Int fd) { return 0; }

static IRSB* already_instrumented(VgCallbackClosure* closure, IRSB* block,
                                  const VexGuestLayout* layout, const VexGuestExtents* extents,
                                  const VexArchInfo* host, IRType guest_word, IRType host_word) {
  return block;
}

static Bool take_option(const HChar* argument) {
  return VG_INT_CLO(argument, FF_SOCKET_OPTION, inherited_fd) ||
         VG_INT_CLO(argument, FF_CHILD_SOCKET_OPTION, inherited_fd) ||
         VG_XACT_CLO(argument, "--footfall-branches", instrument_omits_accesses, True);
}

static void print_usage(void) { VG_(printf)("    " FF_SOCKET_OPTION "=FD    set by footfall\n"); }

static void after_options(void) {
  if (inherited_fd < 0) {
    VG_(fmsg)("this program is started by `footfall run` and `footfall record`\n");
    VG_(exit)(1);
  }
  // Chasing branches would run instructions speculatively, and hide calls inside blocks.
  VG_(clo_vex_control).guest_chase = False;
  // A program that resumes after a fault needs every register right at each access.
  VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
  VG_(clo_px_file_backed) = VexRegUpdAllregsAtMemAccess;
  process_start((Int)inherited_fd);
}

static void at_exit(Int status) {
  failure_expect_exit();
  process_exit();
}

static void before_options(void) {
  VG_(details_name)("footfall");
  VG_(details_version)(NULL);
  VG_(details_description)("a recorder of memory accesses");
  VG_(details_copyright_author)("Copyright (C) the footfall authors; GPL-2.0-or-later.");
  VG_(details_bug_reports_to)("the footfall project");
  VG_(details_avg_translation_sizeB)(300);
  VG_(basic_tool_funcs)(after_options, already_instrumented, at_exit);
  VG_(needs_command_line_options)(take_option, print_usage, print_usage);
  events_subscribe();
  changing_code_subscribe();
  syscalls_subscribe();
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
