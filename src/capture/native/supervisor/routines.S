// The routines that translated code calls inside the program. The supervisor copies them to the
// start of each arena.
//
// They may not touch the program's stack. So a caller saves rcx in its slot, and jumps here with the
// return address in rcx. A routine keeps the flags and every register but rcx.
#include "capture/native/protocol/offsets.h"

  .intel_syntax noprefix
  .section .rodata

.macro symbol name
  .globl footfall_\name
  .hidden footfall_\name
footfall_\name:
.endm

.macro begin name
  .balign 16
  symbol \name
  mov gs:[FF_LINK], rcx
  mov gs:[FF_SAVED_RAX], rax
  mov gs:[FF_SAVED_RDX], rdx
  lahf
  seto al
  mov gs:[FF_FLAGS], eax
.endm

.macro end
  mov eax, gs:[FF_FLAGS]
  add al, 0x7f
  sahf
  mov rax, gs:[FF_SAVED_RAX]
  mov rdx, gs:[FF_SAVED_RDX]
  jmp qword ptr gs:[FF_LINK]
.endm

// Leaves the cursor in rcx, with an event's header and time stamp written there. The fence keeps the
// stamp from being taken before a lock that the program has just acquired.
.macro stamp id, words
  xor eax, eax
  cmp qword ptr gs:[FF_IS_THREADED], 0
  je 8f
  lfence
  rdtsc
  shl rdx, 32
  or rax, rdx
8:
  mov rcx, gs:[FF_CURSOR]
  mov qword ptr [rcx], (\id << 8) + \words
  mov [rcx + 8], rax
.endm

// The same, after moving on to the next chunk if this one is full.
.macro open_event id, words
  cmp byte ptr gs:[FF_CURSOR + 1], 0
  jne 9f
  lea rdx, [rip + 9f]
  jmp switch_chunk
9:
  stamp \id, \words
.endm

.macro commit words
  add rcx, 8 * \words
  mov gs:[FF_CURSOR], rcx
.endm

  symbol routines

// It returns to the address in rdx.
switch_chunk:
  mov rax, gs:[FF_CHUNKS_FILLED]
  inc rax
  sub rax, gs:[FF_CHUNKS_FREED]
  cmp rax, gs:[FF_CHUNKS]
  jb 1f
  symbol ring_full_trap
  int3
  jmp switch_chunk
1:
  mov gs:[FF_INNER_LINK], rdx
  stamp FF_CHUNK_END, 2
  and rcx, -0x10000
  cmp rcx, gs:[FF_RING_END]
  lea rcx, [rcx + FF_CHUNK_SLACK]
  cmove rcx, gs:[FF_RING_START]
  mov gs:[FF_CURSOR], rcx
  inc qword ptr gs:[FF_CHUNKS_FILLED]
  jmp qword ptr gs:[FF_INNER_LINK]

  begin next_chunk
  lea rdx, [rip + 1f]
  jmp switch_chunk
1:
  end

// Before a locked instruction.
  begin on_lock
  open_event FF_SYNC, 2
  commit 2
  end

// Before a system call. It leaves rcx other than 0 if the supervisor wants to see the call.
  begin on_system_call
  open_event FF_SYNC, 2
  commit 2
  xor ecx, ecx
  mov eax, gs:[FF_SAVED_RAX]
  cmp eax, 512
  jae 2f
  bt [rip + footfall_watched_calls], eax
  setc cl
  // So is an open or openat for writing.
  mov edx, esi
  cmp eax, 2
  je 3f
  mov edx, gs:[FF_SAVED_RDX]
  cmp eax, 257
  jne 4f
3:
  test dl, 3
  jnz 1f
4:
  // While footfall shows its progress, a write or writev to a standard stream is watched too.
  cmp qword ptr gs:[FF_IS_PROGRESS_SHOWN], 0
  je 2f
  cmp edi, 2
  ja 2f
  cmp eax, 1
  je 1f
  cmp eax, 20
  jne 2f
1:
  mov cl, 1
  jmp 5f
2:
  test ecx, ecx
  jnz 5f
  // sched_yield, getrusage, times and clock_gettime are short, but other threads take the core there.
  .irp number, 24, 98, 100, 228
  cmp eax, \number
  je 5f
  .endr
  // These are read of descriptor 0; and accept, recvfrom, recvmsg and accept4.
  mov edx, eax
  or edx, edi
  jnz 6f
  mov byte ptr gs:[FF_HAS_READ_INPUT], 1
6:
  .irp number, 43, 45, 47, 288
  cmp eax, \number
  jne 6f
  mov byte ptr gs:[FF_HAS_RECEIVED], 1
6:
  .endr
  mov rax, gs:[FF_CURSOR]
  mov gs:[FF_CURSOR_AT_CALL], rax
5:
  end

// At the entry of a hooked function. Calls that such a function makes itself are left out, but for
// those that free.
  begin on_call
  cmp qword ptr gs:[FF_HOOK_KIND], FF_FREES
  je 1f
  cmp qword ptr gs:[FF_MINUS_WATCHED_SP], 0
  jne 2f
  lea rax, [rsp + 8]
  neg rax
  mov gs:[FF_MINUS_WATCHED_SP], rax
  mov rax, gs:[FF_HOOK_KIND]
  mov gs:[FF_CALL_KIND], rax
  mov gs:[FF_CALL_SUBJECT], rdi
1:
  open_event FF_CALL_ENTRY, 6
  mov rax, gs:[FF_HOOK_KIND]
  mov [rcx + 16], rax
  mov [rcx + 24], rdi
  mov [rcx + 32], rsi
  cmp rax, FF_REALLOCATES_SIZED
  mov rax, gs:[FF_SAVED_RDX]
  cmove rax, gs:[FF_SAVED_RCX]
  mov [rcx + 40], rax
  commit 6
2:
  end

// After the watched call's own return. The event has 1, rax, and the block that posix_memalign gave.
  begin on_return
  open_event FF_CALL_EXIT, 5
  mov qword ptr [rcx + 16], 1
  mov rax, gs:[FF_SAVED_RAX]
  mov [rcx + 24], rax
  xor edx, edx
  cmp qword ptr gs:[FF_CALL_KIND], FF_ALLOCATES_INTO
  jne 1f
  test eax, eax
  jne 1f
  mov rdx, gs:[FF_CALL_SUBJECT]
  mov rdx, [rdx]
1:
  mov [rcx + 32], rdx
  commit 5
  mov qword ptr gs:[FF_MINUS_WATCHED_SP], 0
  end

// After a jump to another frame, as by longjmp or an exception. If that has left the watched call,
// the event has 0.
  begin on_unwind
  mov rax, gs:[FF_MINUS_WATCHED_SP]
  neg rax
  jz 1f
  cmp rsp, rax
  jb 1f
  open_event FF_CALL_EXIT, 5
  mov qword ptr [rcx + 16], 0
  commit 5
  mov qword ptr gs:[FF_MINUS_WATCHED_SP], 0
1:
  end

// For the system calls that the supervisor injects.
  symbol injected_call
  syscall
  ud2

// A bit for each system call, which the supervisor fills in.
  .balign 8
  symbol watched_calls
  .zero 64
  symbol routines_end

  .section .note.GNU-stack, "", @progbits
