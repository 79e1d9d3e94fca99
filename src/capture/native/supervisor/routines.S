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
  nop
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
  // So is a tkill, tgkill or rt_tgsigqueueinfo of SIGTRAP.
  cmp eax, 234
  je 3f
  cmp eax, 297
  je 3f
  mov edx, esi
  cmp eax, 200
  jne 4f
3:
  cmp edx, 5
  je 1f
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
  cmp al, FF_REALLOCATES_SIZED
  mov rax, gs:[FF_SAVED_RDX]
  cmovae rax, gs:[FF_SAVED_RCX]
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

// The next two serve a thread that runs natively. They run between a call and its function, where
// the flags, r10, r11 and xmm15 are free. A trap would change the thread's mask of signals without
// the supervisor knowing what it was, so they wait for room by spinning.
.macro wait_for_room scratch
  jmp 9f
8:
  pause
9:
  mov \scratch, gs:[FF_CHUNKS_FILLED]
  inc \scratch
  sub \scratch, gs:[FF_CHUNKS_FREED]
  cmp \scratch, gs:[FF_CHUNKS]
  jae 8b
.endm

// As open_event, for an entry whose order among the threads does not matter.
.macro open_unstamped id, words
  cmp byte ptr gs:[FF_CURSOR + 1], 0
  jne 9f
  lea rdx, [rip + 9f]
  jmp switch_chunk
9:
  mov rcx, gs:[FF_CURSOR]
  mov qword ptr [rcx], (\id << 8) + \words
  mov qword ptr [rcx + 8], 0
.endm

// A patched function comes here, with its HookKind in r10. It goes on at the address in r11.
  .balign 16
  symbol native_call
  // A thread that has been let go has no slot.
  rdgsbase rax
  sub rax, [rip + footfall_arena_address]
  shr rax, 33
  jnz .Lgo_on
  cmp r10, FF_FREES
  je .Lreleases
  cmp qword ptr gs:[FF_MINUS_WATCHED_SP], 0
  jne .Lgo_on
  mov gs:[FF_HOOK_KIND], r10

  // Blocks under a page are small. After a thread's first two million, they are skipped while its
  // ring is half full.
  mov rax, rdi
  cmp r10, FF_ALLOCATES
  je 1f
  imul rax, rsi
  cmp r10, FF_ALLOCATES_ARRAY
  je 1f
  mov rax, rsi
  cmp r10, FF_ALLOCATES_ALIGNED
  je 1f
  cmp r10, FF_REALLOCATES
  je 1f
  mov eax, 4096
1:
  mov r10d, FF_MOST_STACK_BYTES
  cmp rax, 4096
  jae .Lcopies
  inc qword ptr gs:[FF_SMALL_CALLS]
  movabs rax, FF_HINT_FACTOR
  mov r10, [rsp]
  add r10, rsp
  imul rax, r10
  mov r10, rax
  shr r10, 56
  movzx r10d, word ptr gs:[FF_STACK_HINTS + 2 * r10]
  shr rax, 40
  and eax, 0xffe0
  xor r10d, eax
  mov eax, FF_MOST_STACK_BYTES / FF_PIECE_BYTES
  cmp r10d, eax
  cmova r10d, eax
  imul r10d, r10d, FF_PIECE_BYTES
  cmp qword ptr gs:[FF_SMALL_CALLS], 1 << 21
  jb .Lcopies
  cmp qword ptr gs:[FF_HOOK_KIND], FF_REALLOCATES
  je .Lcopies
  mov rax, gs:[FF_CHUNKS_FILLED]
  sub rax, gs:[FF_CHUNKS_FREED]
  add rax, rax
  cmp rax, gs:[FF_CHUNKS]
  jb .Lcopies
  lea rax, [rsp + 8]
  neg rax
  mov gs:[FF_MINUS_WATCHED_SP], rax
  mov qword ptr gs:[FF_CALL_KIND], FF_SKIPPED_CALL
  jmp .Lcatches_return

  // On a stack that is not the thread's own, only the present page is sure to be there.
.Lcopies:
  wait_for_room rax
  mov gs:[FF_SAVED_RCX], rcx
  mov gs:[FF_SAVED_RDX], rdx
  mov rdx, gs:[FF_STACK_HIGH]
  cmp rsp, rdx
  jae 1f
  cmp rsp, gs:[FF_STACK_LOW]
  jae 2f
1:
  mov rdx, rsp
  or rdx, 4095
  inc rdx
2:
  add r10, rsp
  cmp r10, rdx
  cmovb rdx, r10
  sub rdx, FF_PIECE_BYTES
  mov gs:[FF_LAST_PIECE], rdx
  open_unstamped FF_CALLER, 6
  mov rax, [rsp]
  mov [rcx + 16], rax
  mov [rcx + 24], rsp
  mov [rcx + 32], rbp
  mov [rcx + 40], rbx
  commit 6
  mov r10, rsp
  jmp 2f
1:
  open_unstamped FF_STACK_PIECE, 32
  .irp offset, 0, 16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224
  movups xmm15, [r10 + \offset]
  movups [rcx + 16 + \offset], xmm15
  .endr
  commit 32
  add r10, FF_PIECE_BYTES
2:
  cmp r10, gs:[FF_LAST_PIECE]
  jbe 1b
  mov rdx, gs:[FF_SAVED_RDX]
  lea rcx, [rip + 1f]
  jmp footfall_on_call
1:
  mov rcx, gs:[FF_SAVED_RCX]
.Lcatches_return:
  mov rax, [rsp]
  mov gs:[FF_NATIVE_RETURN], rax
  lea rax, [rip + footfall_native_return]
  mov [rsp], rax
  jmp r11

.Lreleases:
  test rdi, rdi
  jz .Lgo_on
  mov gs:[FF_HOOK_KIND], r10
  wait_for_room rax
  mov gs:[FF_SAVED_RCX], rcx
  lea rcx, [rip + 1f]
  jmp footfall_on_call
1:
  mov rcx, gs:[FF_SAVED_RCX]
.Lgo_on:
  jmp r11

// The watched call returns here.
  symbol native_return
  cmp qword ptr gs:[FF_CALL_KIND], FF_SKIPPED_CALL
  je 2f
  wait_for_room r10
  mov r10, rcx
  lea rcx, [rip + 1f]
  jmp footfall_on_return
1:
  mov rcx, r10
2:
  mov qword ptr gs:[FF_MINUS_WATCHED_SP], 0
  jmp qword ptr gs:[FF_NATIVE_RETURN]

// For the system calls that the supervisor injects.
  symbol injected_call
  syscall
  ud2

// The supervisor fills in the arena's address, and a bit for each system call.
  .balign 8
  symbol arena_address
  .zero 8
  symbol watched_calls
  .zero 64
  symbol routines_end

  .section .note.GNU-stack, "", @progbits
