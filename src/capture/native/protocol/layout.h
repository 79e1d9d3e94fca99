// The memory that a recorded program, the supervisor and footfall share. docs/capture.md describes
// how they use it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "capture/native/protocol/offsets.h"

namespace footfall::native {

// A ring is a row of chunks, each of which ends at a multiple of kChunkBytes. A thread may start an
// entry anywhere before that boundary, so the first kChunkSlack bytes after it are kept free.
constexpr uint64_t kChunkBytes = 1 << 16;
constexpr uint64_t kChunkSlack = FF_CHUNK_SLACK;

// An entry is a header, id << 8 | words, and then values. Translated code sees that it has crossed
// a boundary by the cursor's second byte being zero, so no entry may be longer than 256 bytes.
constexpr uint64_t kMaxEntryWords = 32;
constexpr uint32_t kFirstBlockId = 16;  // Lower ids are events, whose second word is a time stamp.
constexpr uint32_t kMaxBlockIds = 1 << 23;
// A block that a signal cut short has, from this bit of its header, 1 plus the instructions that
// ran.
constexpr unsigned kCutShift = 40;

constexpr uint64_t entry_header(uint64_t id, uint64_t words) { return id << 8 | words; }

// The start of a thread's slot. Addresses in it are the program's.
struct ThreadControl {
  std::array<uint64_t, 16> saved;  // the program's value of each register that added code is using
  std::atomic<uint64_t> cursor;    // just past the last whole entry
  uint64_t target;                 // of the indirect branch that is being looked up
  uint64_t link;                   // where a routine returns to
  uint64_t minus_watched_sp;       // the negated stack pointer at which a hooked call returns, or 0
  uint64_t is_threaded;            // If it is 0, events need no time stamps.
  uint64_t fs_base;
  uint64_t hook_kind;     // of the function that is being entered
  uint64_t call_kind;     // of the watched call
  uint64_t call_subject;  // that call's first argument
  uint64_t flags;         // the program's, while a routine runs
  std::atomic<uint64_t> chunks_filled;
  uint64_t chunks;
  uint64_t ring_start;  // the first chunk's first entry
  uint64_t ring_end;    // the last chunk's boundary
  uint64_t inner_link;  // where switch_chunk returns to
  // The cursor stays here while the thread is in a system call that the supervisor does not watch.
  uint64_t cursor_at_call;

  alignas(64) std::array<uint64_t, 8> arguments;  // of a system call that the supervisor injects

  // footfall writes these, so they have a cache line of their own.
  alignas(64) std::atomic<uint64_t> chunks_freed;
  std::atomic<uint64_t> wants_room;
  std::atomic<uint64_t> is_progress_shown;

  // The thread sets these when it reads its standard input, and a socket.
  alignas(64) uint64_t has_read_input;
  uint64_t has_received;

  // These are for the calls of the allocator that the thread makes while it runs natively.
  uint64_t native_return;  // the program's own address for the watched call to return to
  uint64_t stack_low;      // It may copy its stack between these two.
  uint64_t stack_high;
  uint64_t last_piece;
  uint64_t small_calls;
  // footfall writes how much of the stack tells a small block's site, by a hash of the call's
  // return address and stack pointer. The hash's top 8 bits choose a hint. That has the next 11
  // bits of the hash, and then 5 bits for the number of pieces.
  alignas(64) std::array<std::atomic<uint16_t>, 256> stack_hints;

  bool has_room() const { return chunks_filled + 1 - chunks_freed < chunks; }
  // A waiting thread is woken only once it can go on for a while.
  bool is_half_empty() const { return chunks_filled - chunks_freed <= chunks / 2; }
};

static_assert(offsetof(ThreadControl, cursor) == FF_CURSOR);
static_assert(offsetof(ThreadControl, minus_watched_sp) == FF_MINUS_WATCHED_SP);
static_assert(offsetof(ThreadControl, flags) == FF_FLAGS);
static_assert(offsetof(ThreadControl, ring_end) == FF_RING_END);
static_assert(offsetof(ThreadControl, cursor_at_call) == FF_CURSOR_AT_CALL);
static_assert(offsetof(ThreadControl, chunks_freed) == FF_CHUNKS_FREED);
static_assert(offsetof(ThreadControl, is_progress_shown) == FF_IS_PROGRESS_SHOWN);
static_assert(offsetof(ThreadControl, has_read_input) == FF_HAS_READ_INPUT);
static_assert(offsetof(ThreadControl, has_received) == FF_HAS_RECEIVED);
static_assert(offsetof(ThreadControl, stack_hints) == FF_STACK_HINTS);
static_assert(offsetof(ThreadControl, small_calls) == FF_SMALL_CALLS);
static_assert(sizeof(ThreadControl) <= kChunkSlack);

// An arena is one memory file: translated code, and then a slot for each thread. A program gets a
// new one at each exec, and shares it with the children that it forks. Only pages in use take
// memory.
struct ArenaShape {
  static constexpr uint64_t kUsualAddress = 0x7fe0'0000'0000;
  static constexpr uint64_t kLargeSlotBytes = 32 * kChunkBytes;
  static constexpr uint64_t kSmallSlotBytes = 4 * kChunkBytes;

  uint64_t code_bytes = uint64_t{1} << 30;
  uint32_t large_slots = 64;
  uint32_t slots = 16384 + 64;
  uint64_t address = kUsualAddress;  // in the program

  // For a program whose address space or files are limited in size.
  static constexpr ArenaShape small() { return {24 << 20, 2, 50}; }

  constexpr uint64_t slot_offset(uint32_t slot) const {
    const uint32_t large = slot < large_slots ? slot : large_slots;
    return code_bytes + large * kLargeSlotBytes + (slot - large) * kSmallSlotBytes;
  }
  constexpr uint64_t slot_bytes(uint32_t slot) const {
    return slot < large_slots ? kLargeSlotBytes : kSmallSlotBytes;
  }
  constexpr uint64_t bytes() const { return slot_offset(slots); }
};

}  // namespace footfall::native
