// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's tool headers, and the few parts of its core library that they leave out.
#ifndef FOOTFALL_TOOL_CORE_H_
#define FOOTFALL_TOOL_CORE_H_

#include "pub_tool_basics.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"
#include "pub_tool_xarray.h"

#include "capture/valgrind/protocol.h"

enum { kCoreCheckAllCode = 2, kCoreCheckCodeWithoutFile = 3 };
enum { kCoreLogToFd = 0, kCoreLogToSocket = 2 };
typedef struct {
  Int fd;
  Int type;
  HChar* name;
} CoreOutputSink;

extern CoreOutputSink VG_(log_output_sink);
extern Int VG_(clo_smc_check);
extern Bool VG_(in_generated_code);
extern UWord* VG_(client_auxv);

extern SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord,
                              RegWord, RegWord);
extern SysRes VG_(am_mmap_anon_float_valgrind)(SizeT bytes);
extern Int VG_(access)(const HChar* path, Bool read, Bool write, Bool execute);
extern Int VG_(safe_fd)(Int fd);
extern Int VG_(fcntl)(Int fd, Int command, Addr argument);
extern Int VG_(check_executable)(Bool* is_setuid, const HChar* path, Bool allow_setuid);
extern Bool VG_(is_exiting)(ThreadId tid);
extern void VG_(discard_translations)(Addr start, ULong bytes, const HChar* who);
extern void do_deadcode_BB(IRSB* block);

static inline SysRes ff_syscall(UWord number, RegWord a, RegWord b, RegWord c, RegWord d) {
  return VG_(do_syscall)(number, a, b, c, d, 0, 0, 0, 0);
}

#endif  // FOOTFALL_TOOL_CORE_H_
