// The capture protocol: what an instrumenting engine and footfall say to each other.
// docs/capture.md describes it. Plain C, since the engine's side has no C++ runtime.
//
// This file is under the MIT licence, like the rest of footfall outside tool/.
#ifndef FOOTFALL_CAPTURE_PROTOCOL_H_
#define FOOTFALL_CAPTURE_PROTOCOL_H_

#include <stdint.h>

enum {
  kFfProtocolVersion = 4,
  kFfControlBytes = 4096,      // the control page, which the ring follows in one memory file
  kFfMaxPacketBytes = 8192,    // of any packet but kFfRecords
  kFfMinRingBytes = 96 << 10,  // room for the largest packets on both sides of the reader
  kFfSegments = 8,             // the engine publishes at least this often in a lap of the ring
  kFfMaxTextBytes = 4096,
  kFfMaxCommandBytes = 32 << 10,
  kFfMaxRecordWords = 255,
  kFfMaxCounts = 16,
  kFfMaxHooks = 192,     // in one module
  kFfRecordIdShift = 8,  // a record's first word is block id << 8 | words in the record
};

// Sent on the inherited socket by each new process image, with one end of a socket pair of its
// own. The command line follows, each argument ending in a zero byte.
struct FfHello {
  uint32_t version;
  uint32_t parent_image;  // after fork; 0 after exec
};

// The answer, on the image's own socket, with the memory file.
struct FfWelcome {
  uint32_t image;
  uint32_t ring_bytes;
};

// The first byte of later messages on that socket. Any other message is text from the engine.
enum { kFfDoorbell = 0, kFfModuleFile = 1 };

// A line of that text, followed by the GiB that the program asked for.
#define FF_MAPPING_REFUSED "mapping refused: "

// What a function does whose calls the engine watches, by the arguments that it takes.
enum FfHookKind {
  kFfAllocates,         // (bytes)
  kFfAllocatesArray,    // (count, bytes each)
  kFfAllocatesAligned,  // (alignment or heap, bytes)
  kFfAllocatesInto,     // (place for the result, alignment, bytes)
  kFfReallocates,       // (block, bytes)
  kFfReallocatesArray,  // (block, count, bytes each)
  kFfFrees,             // (block)
  kFfJoins,             // (thread)
  kFfAllocatesArrayIn,  // (heap, count, bytes each)
  kFfReallocatesIn,     // (heap, block, bytes)
  kFfReallocatesSized,  // (block, old bytes, alignment, bytes)
};

struct FfHook {
  uint64_t address;
  uint64_t kind;
};

// Positions are byte offsets into the ring. Each group has a cache line to itself.
struct FfControl {
  uint64_t cursor;  // the engine's own pointer, just past the last whole record
  uint64_t base;    // the engine's own pointer to the ring
  uint64_t unused0[6];
  uint64_t published;    // packets before this position are whole; an open kFfRecords starts here
  uint64_t waiting;      // the engine sleeps until a doorbell says that there is room
  uint64_t is_in_calls;  // every thread is in a system call
  uint64_t unused1[5];
  uint64_t consumed;
  uint64_t muted;              // footfall wants no more records from this image
  uint64_t progress_is_shown;  // the engine erases it before the program writes to the terminal
  uint64_t unused2[5];
  uint64_t hook_count;  // footfall's answer to a kFfModule packet
  struct FfHook hooks[kFfMaxHooks];
  uint64_t has_counts;  // and to a kFfRead packet; a count is all ones if it is not simulated
  uint64_t counts[kFfMaxCounts];
};

enum FfPacketType {
  kFfRecords = 1,  // one record for each block that ran
  kFfWrap,         // go on at the start of the ring
  kFfModule,
  kFfBlock,
  kFfEvent,
  kFfUndecodable,
  kFfExec,          // FfText: the program about to be run by a new image, which will say hello
  kFfUntracedExec,  // FfText: a program that the engine cannot follow into
  kFfExit,
  kFfShortEvent,
  kFfKilled,  // after kFfExit: the signal, in 64 bits
  kFfRead,  // FfText: events, one on each line, whose simulated counts the running thread waits for
  kFfExitCode,  // what a thread is about to give to exit or exit_group, in 64 bits
};

struct FfPacket {
  uint32_t type;
  uint32_t bytes;  // with this header; a multiple of 8
};

struct FfText {
  uint32_t text_bytes;
  uint32_t unused;
};

// A file that holds code. Its path follows.
struct FfModule {
  uint32_t id;        // from 1, in order; 0 stands for code that is in no file
  uint32_t has_file;  // a kFfModuleFile message carried an open descriptor
  uint64_t bias;      // run-time address minus file offset
  uint64_t inode;
  struct FfText path;
};

// These follow model/execution.h.
enum FfExit { kFfFallThrough, kFfBranch, kFfJump, kFfIndirectJump, kFfCall, kFfReturn, kFfSyscall };
enum FfEventKind {
  kFfThreadSwitch = 1,
  kFfThreadExit,
  kFfTime,
  kFfSignalEnter,
  kFfSignalReturn,
  kFfMap,
  kFfUnmap,
  kFfRecordingStart,
  kFfRecordingStop,
  kFfAllocatorCall = 11,
  kFfAllocate,
  kFfFree,
  kFfThreadCreate,
  kFfThreadStart,
  kFfThreadJoin,
  kFfRegionBegin = 19,
  kFfRegionEnd,
  kFfAdvise = 23,
};
enum {
  kFfMapByAllocator = 0x100,
  kFfMapForStack = 0x200,
  kFfMapShared = 0x400,
  kFfMapMoved = 0x1000,
  kFfMapPageSizeShift = 16,
  kFfMapInodeShift = 32
};

// An address: `offset` plus word number `word` of the record, or `offset` alone for word 0.
struct FfAccess {
  uint64_t offset;
  uint32_t size;
  uint8_t word;
  uint8_t instruction;
  uint8_t write;
  uint8_t unused;
};

// Followed by its FfAccess entries, a length byte for each instruction, and the code bytes.
struct FfBlock {
  uint32_t id;  // from 1, in order
  uint32_t module;
  uint64_t address;
  uint64_t stack_offset;  // the stack pointer after the block, given like an access's address
  uint16_t accesses;
  uint16_t code_bytes;
  uint8_t instructions;
  uint8_t retired;  // how many of them the block completes
  uint8_t record_words;
  uint8_t exit;
  uint8_t has_stack_pointer;
  uint8_t stack_word;
  uint8_t unused[6];
};

// Followed by its text.
struct FfEvent {
  uint64_t kind;
  uint64_t values[4];
  struct FfText text;
};

// For the events that come by the million.
struct FfShortEvent {
  uint64_t kind;
  uint64_t values[2];
};

struct FfUndecodable {
  uint64_t address;
  uint32_t module;
  uint32_t is_avx512;  // the engine then ends the process
  uint8_t code[8];
};

#endif  // FOOTFALL_CAPTURE_PROTOCOL_H_
