// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"

#include "libvex_guest_amd64.h"

#include "blocks.h"
#include "changing_code.h"
#include "hooks.h"
#include "instrument.h"
#include "modules.h"
#include "requests.h"
#include "ring.h"
#include "syscalls.h"

enum { kMapStack = 0x20000, kMapHugeTlb = 0x40000, kMapHugeShift = 26, kUsualHugePageBits = 21 };

static ThreadId running;
static Bool recording;
static Bool fault_recorded;
// These three are of the system call in progress.
static UWord mmap_flags;
static UWord shared_segment;  // the id of the System V segment that it attaches
static Bool is_moving;

// By thread: its number in the image, until it has started. The first has number 0.
static ULong* unstarted;
static ULong created;
static Bool first_has_started;

void events_reset(void) {
  running = VG_INVALID_THREADID;
  recording = ring_wants_records();
  if (unstarted == NULL) unstarted = VG_(malloc)("footfall.threads", VG_N_THREADS * sizeof(ULong));
  VG_(memset)(unstarted, 0, VG_N_THREADS * sizeof(ULong));
  syscalls_reset();
  created = 0;
  first_has_started = False;
}

Bool events_recording(void) { return recording; }

void events_note_syscall(UInt number, const UWord* arguments) {
  mmap_flags = number == __NR_mmap ? arguments[3] : 0;
  shared_segment = number == __NR_shmat ? arguments[0] : 0;
}

static void before_thread_create(ThreadId parent, ThreadId child) {
  if (parent == VG_INVALID_THREADID) return;
  unstarted[child] = ++created;
  ring_put_short_event(kFfThreadCreate, created, 0);
}

static void note_start(ThreadId tid) {
  if (first_has_started && unstarted[tid] == 0) return;
  first_has_started = True;
  ULong pointer = 0;  // what pthread_join() calls the thread
  VG_(get_shadow_regs_area)
  (tid, (UChar*)&pointer, 0, offsetof(VexGuestAMD64State, guest_FS_CONST), sizeof pointer);
  const Addr high = VG_(thread_get_stack_max)(tid) + 1;
  ring_put_event(kFfThreadStart, unstarted[tid], pointer, high - VG_(thread_get_stack_size)(tid),
                 high, NULL);
  unstarted[tid] = 0;
}

// Must be called by the thread itself.
static void switch_to(ThreadId tid) {
  if (tid == running) return;
  running = tid;
  ring_put_event(kFfThreadSwitch, VG_(gettid)(), 0, 0, 0, NULL);
  ring_put_time();
  hooks_switch_to(tid);
  note_start(tid);
}

static void before_program_runs(ThreadId tid, ULong blocks_done) {
  switch_to(tid);
  syscalls_note_running(tid);
  fault_recorded = False;
}

static void record_cut_block(ThreadId tid) {
  if (recording && !fault_recorded) blocks_commit_cut(VG_(get_IP)(tid));
  fault_recorded = True;
}

static void after_program_runs(ThreadId tid, ULong blocks_done) {
  // Only a fatal fault makes a thread start to exit in the middle of the program's code.
  if (instrument_left_early || VG_(is_exiting)(tid)) record_cut_block(tid);
  instrument_left_early = 0;
  if (recording && !ring_wants_records()) {
    recording = False;
    VG_(discard_translations)(0x1000, ~0xfffULL, "footfall");
  }
}

static void before_signal_handler(ThreadId tid, Int signal, Bool on_other_stack) {
  if (VG_(in_generated_code)) record_cut_block(tid);
  switch_to(tid);
  const Addr low = on_other_stack ? VG_(thread_get_altstack_min)(tid) : 0;
  const Addr high = on_other_stack ? low + VG_(thread_get_altstack_size)(tid) : VG_(get_SP)(tid);
  ring_put_event(kFfSignalEnter, signal, low, high, VG_(get_IP)(tid), NULL);
}

static void after_signal_handler(ThreadId tid, Int signal) {
  switch_to(tid);
  ring_put_event(kFfSignalReturn, signal, 0, 0, 0, NULL);
}

static void before_thread_exit(ThreadId tid) {
  // A clone that fails is reported too, by the parent, for a thread that never ran.
  if (VG_(get_running_tid)() != tid) return;
  switch_to(tid);
  ring_put_event(kFfThreadExit, 0, 0, 0, 0, NULL);
  hooks_end_thread(tid);
  running = VG_INVALID_THREADID;
}

// A thread that is back from a system call that blocked may not have run since.
static ULong purpose_of_mapping(void) {
  const ThreadId tid = VG_(get_running_tid)();
  if (tid == VG_INVALID_THREADID || !first_has_started) return 0;
  switch_to(tid);
  return hooks_is_allocating(tid)        ? kFfMapByAllocator
         : (mmap_flags & kMapStack) != 0 ? kFfMapForStack
                                         : 0;
}

static ULong kind_of_mapping(const NSegment* segment) {
  if (is_moving) return kFfMapMoved;
  if (segment != NULL && segment->kind == SkShmC)
    return kFfMapShared | (ULong)shared_segment << kFfMapInodeShift;
  ULong kind = 0;
  if ((mmap_flags & kMapHugeTlb) != 0) {
    const ULong bits = mmap_flags >> kMapHugeShift & 63;
    kind |= (bits != 0 ? bits : kUsualHugePageBits) << kFfMapPageSizeShift;
  }
  if ((mmap_flags & VKI_MAP_SHARED) != 0 && segment != NULL)
    kind |= kFfMapShared | (ULong)segment->ino << kFfMapInodeShift;
  return kind;
}

void events_note_advice(ThreadId tid, Addr start, SizeT bytes, UInt advice) {
  switch_to(tid);
  ring_put_event(kFfAdvise, start, bytes, advice, 0, NULL);
}

static void on_map(Addr start, SizeT bytes, Bool read, Bool write, Bool execute, ULong unused) {
  modules_forget(start, bytes);
  changing_code_note_map(start, bytes);
  const NSegment* segment = VG_(am_find_nsegment)(start);
  const HChar* path = segment == NULL ? NULL : VG_(am_get_filename)(segment);
  const ULong offset = path == NULL ? 0 : segment->offset + (start - segment->start);
  if (segment != NULL && segment->kind == SkShmC) path = "/SYSV";
  const ULong protection =
      (read ? VKI_PROT_READ : 0) | (write ? VKI_PROT_WRITE : 0) | (execute ? VKI_PROT_EXEC : 0);
  ring_put_event(kFfMap, start, bytes, offset,
                 protection | purpose_of_mapping() | kind_of_mapping(segment), path);
}

static void on_brk(Addr start, SizeT bytes, ThreadId tid) {
  ring_put_event(kFfMap, start, bytes, 0, VKI_PROT_READ | VKI_PROT_WRITE | purpose_of_mapping(),
                 NULL);
}

static void on_unmap(Addr start, SizeT bytes) {
  modules_forget(start, bytes);
  ring_put_event(kFfUnmap, start, bytes, 0, 0, NULL);
}

// Valgrind tells of the new place before the old one, but a recording has them the other way round.
static void on_remap(Addr from, Addr to, SizeT bytes) {
  const NSegment* segment = VG_(am_find_nsegment)(to);
  if (segment == NULL) return;
  on_unmap(from, bytes);
  is_moving = True;
  on_map(to, bytes, segment->hasR, segment->hasW, segment->hasX, 0);
  is_moving = False;
}

void events_subscribe(void) {
  VG_(track_start_client_code)(before_program_runs);
  VG_(track_stop_client_code)(after_program_runs);
  VG_(track_pre_deliver_signal)(before_signal_handler);
  VG_(track_post_deliver_signal)(after_signal_handler);
  VG_(track_pre_thread_ll_exit)(before_thread_exit);
  VG_(track_new_mem_startup)(on_map);
  VG_(track_new_mem_mmap)(on_map);
  VG_(track_new_mem_brk)(on_brk);
  VG_(track_die_mem_brk)(on_unmap);
  VG_(track_pre_thread_ll_create)(before_thread_create);
  VG_(track_copy_mem_remap)(on_remap);
  VG_(track_die_mem_munmap)(on_unmap);
  VG_(needs_client_requests)(requests_answer);
}
