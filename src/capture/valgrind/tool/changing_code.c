// SPDX-License-Identifier: GPL-2.0-or-later
#include "changing_code.h"

#include "pub_tool_rangemap.h"

#include "modules.h"

static RangeMap* shared_ranges;
static Bool mapping_is_shared;  // by the system call that is being made

static Bool is_shared(Addr address) {
  UWord first = 0;
  UWord last = 0;
  UWord shared = 0;
  VG_(lookupRangeMap)(&first, &last, &shared, shared_ranges, address);
  return shared != 0;
}

void changing_code_note_map(Addr start, SizeT bytes) {
  if (bytes > 0) VG_(bindRangeMap)(shared_ranges, start, start + bytes - 1, mapping_is_shared);
}

void changing_code_note_syscall(UInt number, const UWord* arguments) {
  if (number == __NR_mremap) {
    mapping_is_shared = is_shared(arguments[0]);
  } else {
    mapping_is_shared = number == __NR_mmap && (arguments[3] & VKI_MAP_SHARED) != 0;
  }
}

// What was translated while it could not be written has no check.
static void on_protect(Addr start, SizeT bytes, Bool read, Bool write, Bool execute) {
  if (write && modules_overlap(start, bytes)) VG_(discard_translations)(start, bytes, "footfall");
}

VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs* job);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* job) {
  const NSegment* segment = VG_(am_find_nsegment)(job->guest_bytes_addr);
  const Bool can_change = (segment != NULL && segment->hasW) || is_shared(job->guest_bytes_addr);
  VG_(clo_smc_check) = can_change ? kCoreCheckAllCode : kCoreCheckCodeWithoutFile;
  return __real_LibVEX_Translate(job);
}

void changing_code_subscribe(void) {
  shared_ranges = VG_(newRangeMap)(VG_(malloc), "footfall.shared", VG_(free), 0);
  VG_(track_change_mem_mprotect)(on_protect);
}
