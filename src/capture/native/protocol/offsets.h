// The numbers that the routines inside the program (supervisor/routines.S) share with C++. The
// assembler reads this file too, so it has only macros. layout.h says what they mean.
#pragma once

// Offsets in a ThreadControl, which a thread reaches through gs.
#define FF_SAVED_RAX 0
#define FF_SAVED_RCX 8
#define FF_SAVED_RDX 16
#define FF_CURSOR 128
#define FF_TARGET 136
#define FF_LINK 144
#define FF_MINUS_WATCHED_SP 152
#define FF_IS_THREADED 160
#define FF_FS_BASE 168
#define FF_HOOK_KIND 176
#define FF_CALL_KIND 184
#define FF_CALL_SUBJECT 192
#define FF_FLAGS 200
#define FF_CHUNKS_FILLED 208
#define FF_CHUNKS 216
#define FF_RING_START 224
#define FF_RING_END 232
#define FF_INNER_LINK 240
#define FF_CURSOR_AT_CALL 248
#define FF_CHUNKS_FREED 320
#define FF_IS_PROGRESS_SHOWN 336
#define FF_HAS_READ_INPUT 384
#define FF_HAS_RECEIVED 392
#define FF_NATIVE_RETURN 400
#define FF_STACK_LOW 408
#define FF_STACK_HIGH 416
#define FF_LAST_PIECE 424
#define FF_SMALL_CALLS 432
#define FF_STACK_HINTS 448

#define FF_CHUNK_SLACK 1024

// The ids of the ring's entries that are not blocks.
#define FF_CHUNK_END 1
#define FF_SYNC 2
#define FF_NOTES 3
#define FF_CALL_ENTRY 4
#define FF_CALL_EXIT 5
#define FF_CALLER 6
#define FF_STACK_PIECE 7

// The bytes of the stack in one FF_STACK_PIECE, and in all those of one call.
#define FF_PIECE_BYTES 240
#define FF_MOST_STACK_BYTES 3840
#define FF_HINT_FACTOR 0x9e3779b97f4a7c15

// Some values of HookKind, and what stands for a call that is not recorded.
#define FF_ALLOCATES 0
#define FF_ALLOCATES_ARRAY 1
#define FF_ALLOCATES_ALIGNED 2
#define FF_ALLOCATES_INTO 3
#define FF_REALLOCATES 4
#define FF_FREES 6
#define FF_REALLOCATES_SIZED 10
#define FF_SKIPPED_CALL 127
