// SPDX-License-Identifier: GPL-2.0-or-later
#include "hooks.h"

#include "libvex_guest_amd64.h"

#include "ring.h"

// A watched call that has not returned. Those that it makes itself are not the program's.
typedef struct {
  Addr stack_pointer;  // at its entry; 0 if there is none
  ULong kind;
  ULong bytes;
  Addr subject;  // where posix_memalign puts its result, or the thread to join
} Call;

static XArray* hooks;
static Call* calls;     // by thread
static Call* own_call;  // the running thread's
static Addr last_freed;

// Translated code calls on_return() when the stack pointer goes above this.
static Addr watched_stack_pointer;

static void watch(void) {
  watched_stack_pointer = own_call->stack_pointer != 0 ? own_call->stack_pointer : ~(Addr)0;
}

void hooks_reset(void) {
  if (hooks != NULL) VG_(deleteXA)(hooks);
  hooks = VG_(newXA)(VG_(malloc), "footfall.hooks", VG_(free), sizeof(struct FfHook));
  if (calls == NULL) calls = VG_(malloc)("footfall.calls", VG_N_THREADS * sizeof(Call));
  VG_(memset)(calls, 0, VG_N_THREADS * sizeof(Call));
  hooks_switch_to(VG_(get_running_tid)());
}

void hooks_adopt(void) {
  struct FfControl* control = &ring_page.control;
  for (ULong i = 0; i < control->hook_count && i < kFfMaxHooks; i++) {
    VG_(addToXA)(hooks, &control->hooks[i]);
  }
  control->hook_count = 0;
}

void hooks_forget(Addr start, SizeT bytes) {
  for (Word i = VG_(sizeXA)(hooks) - 1; i >= 0; i--) {
    const struct FfHook* hook = VG_(indexXA)(hooks, i);
    if (hook->address - start < bytes) VG_(removeIndexXA)(hooks, i);
  }
}

static const struct FfHook* hook_at(Addr code) {
  const struct FfHook* all = NULL;
  Word count = 0;
  VG_(getContentsXA_UNSAFE)(hooks, (void**)&all, &count);
  for (Word i = 0; i < count; i++) {
    if (all[i].address == code) return &all[i];
  }
  return NULL;
}

Bool hooks_include(Addr code) { return hook_at(code) != NULL; }

void hooks_switch_to(ThreadId tid) {
  own_call = &calls[tid];
  watch();
}

void hooks_end_thread(ThreadId tid) { calls[tid].stack_pointer = 0; }

Bool hooks_is_allocating(ThreadId tid) {
  return calls[tid].stack_pointer != 0 && calls[tid].kind != kFfJoins;
}

// For kFfReallocatesSized, `third` is the fourth argument.
static ULong bytes_asked(ULong kind, ULong first, ULong second, ULong third) {
  switch (kind) {
    case kFfAllocates:
      return first;
    case kFfAllocatesArray:
      return first * second;
    case kFfReallocatesArray:
    case kFfAllocatesArrayIn:
      return second * third;
    case kFfAllocatesAligned:
    case kFfReallocates:
      return second;
    default:
      return third;
  }
}

static void on_entry(ULong kind, Addr stack_pointer, ULong first, ULong second, ULong third) {
  if (kind == kFfFrees) {
    // `delete` goes on to free() with the same block.
    if (first != 0 && first != last_freed) ring_put_short_event(kFfFree, first, 0);
    last_freed = first;
    return;
  }
  if (own_call->stack_pointer != 0) return;
  *own_call = (Call){stack_pointer, kind, bytes_asked(kind, first, second, third), first};
  watch();
  if (kind == kFfJoins) return;
  const Bool frees_first =
      kind == kFfReallocates || kind == kFfReallocatesArray || kind == kFfReallocatesSized;
  const Addr old_block = frees_first ? first : kind == kFfReallocatesIn ? second : 0;
  ring_put_short_event(kFfAllocatorCall, old_block, kind == kFfAllocatesInto);
}

static void on_return(Addr stack_pointer, ULong result, ULong is_return) {
  const Call call = *own_call;
  own_call->stack_pointer = 0;
  watch();
  last_freed = 0;
  // An exception or a longjmp leaves the call by a jump, or with another stack pointer.
  const Bool returned = is_return && stack_pointer == call.stack_pointer + sizeof(Addr);
  const Bool gave_zero = returned && (UInt)result == 0;
  if (call.kind == kFfJoins) {
    if (gave_zero) ring_put_short_event(kFfThreadJoin, call.subject, 0);
  } else if (call.kind == kFfAllocatesInto) {
    const Bool is_there =
        gave_zero && VG_(am_is_valid_for_client)(call.subject, sizeof(Addr), VKI_PROT_READ);
    ring_put_short_event(kFfAllocate, is_there ? *(const Addr*)call.subject : 0, call.bytes);
  } else {
    ring_put_short_event(kFfAllocate, returned ? result : 0, call.bytes);
  }
}

#define GUEST_REGISTER(name) \
  emit_value(emitter, Ity_I64, IRExpr_Get(offsetof(VexGuestAMD64State, guest_##name), Ity_I64))

void hooks_emit_entry(Emitter* emitter, Addr code) {
  const struct FfHook* hook = hook_at(code);
  if (hook == NULL) return;
  emit_call(
      emitter, "on_entry", on_entry,
      mkIRExprVec_5(emit_constant(hook->kind), GUEST_REGISTER(RSP), GUEST_REGISTER(RDI),
                    GUEST_REGISTER(RSI),
                    hook->kind == kFfReallocatesSized ? GUEST_REGISTER(RCX) : GUEST_REGISTER(RDX)),
      NULL);
}

void hooks_emit_return(Emitter* emitter, const IRExpr* stack_pointer, Bool is_return) {
  IRExpr* is_above =
      emit_value(emitter, Ity_I1,
                 IRExpr_Binop(Iop_CmpLT64U, emit_load(emitter, &watched_stack_pointer),
                              deepCopyIRExpr(stack_pointer)));
  emit_call(
      emitter, "on_return", on_return,
      mkIRExprVec_3(deepCopyIRExpr(stack_pointer), GUEST_REGISTER(RAX), emit_constant(is_return)),
      is_above);
}
