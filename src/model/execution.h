// A program's execution: a table of blocks, a record for each block that ran, and rare events in
// order between the records. It holds the exact control flow as well as the accesses. Engines
// and .ffr files give it; BlockExpander turns it into plain accesses.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/catalog.h"
#include "model/image.h"
#include "model/mark.h"

namespace footfall {

// A record is a header word, then the values that its block's addresses are made from.
using BlockId = uint32_t;
constexpr size_t kMaxRecordWords = 255;
constexpr uint64_t record_header(BlockId id, size_t words) { return uint64_t{id} << 8 | words; }
constexpr uint64_t record_block(uint64_t header) { return header >> 8; }
constexpr size_t record_words(uint64_t header) { return header & 0xff; }

// The same as record_words(*record). Each record's place waits for this, and a load of one byte is
// the fastest way to it.
inline size_t leading_words(const uint64_t* record) {
  static_assert(std::endian::native == std::endian::little);
  size_t words = *reinterpret_cast<const uint8_t*>(record);
  __asm__("" : "+r"(words));
  return words;
}

// Sources number their blocks densely from 1. This one is for a stage that cuts a block in two.
constexpr BlockId kScratchBlock = 0;

[[noreturn]] void throw_bad_record();

// What a sink's table says of a block that is not defined. It matches no record.
constexpr uint16_t kUndefinedBlockWords = UINT16_MAX;

// Whether a header has that length. A compiler that could see this comparison might go on to find
// the next record by the table's number, and every record would wait for the lookup before it.
inline bool has_words(uint64_t header, size_t words) {
  size_t difference = record_words(header) ^ words;
  __asm__("" : "+r"(difference));
  return difference == 0;
}

// The entry for the record at `record`, in a table by block id whose entries have `record_words`.
// Sources do not look inside records, so sinks get at them through this, which throws BadData.
template <class Entry>
Entry& entry_for(std::span<Entry> table, const uint64_t* record, const uint64_t* end) {
  const uint64_t id = record_block(*record);
  const size_t words = record_words(*record);
  if (id >= table.size() || !has_words(*record, table[id].record_words) || record + words > end)
      [[unlikely]] {
    throw_bad_record();
  }
  return table[id];
}

// `offset` plus word number `word` of the record, or `offset` alone for word 0.
struct RecordedValue {
  uint64_t offset = 0;
  uint8_t word = 0;

  uint64_t in(const uint64_t* record) const { return offset + (word == 0 ? 0 : record[word]); }
};

struct BlockAccess {
  RecordedValue address;
  SiteId site = 0;
  uint8_t instruction = 0;  // its index in the block
};

// The numbers are part of the .ffr format.
enum class BlockExit : uint8_t {
  kFallThrough,
  kBranch,  // conditional; the next block's address tells which way it went
  kJump,
  kIndirectJump,
  kCall,
  kReturn,
  kSyscall,
};

constexpr size_t kMaxBlockAccesses = 255;

// Straight-line code, which may run on past conditional branches that were not taken
// (basic_blocks.h). An instruction with a varying number of accesses (a masked operation, a
// repeated string instruction) has a block for each lane or step, which does not retire it.
struct Block {
  uint64_t address = 0;
  FunctionId function{};
  BlockExit exit = BlockExit::kFallThrough;
  uint8_t record_words = 1;
  uint8_t retired = 0;           // the first this many instructions complete here
  std::vector<uint8_t> lengths;  // of each instruction
  std::vector<uint8_t> code;
  std::vector<BlockAccess> accesses;  // in the order that they happen
  // Its value after a call, a return, or an indirect jump that moved it.
  std::optional<RecordedValue> stack_pointer;
  SourceLineId last_source_line{};  // of its last access; for a call, that is the call's own
  // Of each instruction, or none. Here a function with no symbol is named by where it starts.
  std::vector<Place> places;
  std::optional<uint32_t> function_offset;  // of the first instruction
  bool is_32_bit = false;

  // The words of its records that no access or stack pointer is made from. If there is one for each
  // prefetch instruction, they are the addresses of those.
  std::vector<uint8_t> spare_words() const;

  // That of instruction number `index`, or the block's end if it has no such instruction.
  uint64_t instruction_address(size_t index) const;

  // Throws BadData unless the parts fit together. Sources call it on what they have read.
  void check() const;
};

// The numbers are part of the .ffr format. Sinks pass over kinds that they do not know.
enum class EventKind : uint32_t {
  kThreadSwitch = 1,  // the thread that runs from here on
  kThreadExit,        // of the running thread
  kTime,              // by the image's FlowClock
  kSignalEnter,       // signal, low and high end of the handler's stack, interrupted address
  kSignalReturn,      // signal
  kMap,               // address, bytes, file offset, PROT_ bits; the text is the file's path
  kUnmap,             // address, bytes
  kRecordingStart,    // the program's markers
  kRecordingStop,
  // 1 or 0: whether the records from here on are counted, or only simulated. A second 1 says that
  // the user has not asked for them at all.
  kCounting,
  kAllocatorCall,  // the running thread enters the allocator: the block to give back, a Delivery
  kAllocate,       // and leaves it: address (0 if it failed) and bytes
  kFree,           // address
  kThreadCreate,   // by the running thread: the new one's number in the image, from 1
  kThreadStart,    // of the running thread: its number, its pointer, low and high end of its stack
  kThreadJoin,     // the running thread has waited for the end of the one with this pointer
  kModule,         // a file's code is about to run: its address, bytes and 1 if it has an allocator
  kVariable,       // of that file: address and bytes. The text of these two is the path or name
  kRegionBegin,    // the program's markers; the text is the region's name
  kRegionEnd,
  kFlowBreak,  // a FlowBreak, and where the thread was about to go, or 0. The text says why
  kFlowNote,   // the text is something else that a hardware trace tells
  kAdvise,     // a madvise() that has succeeded: address, bytes and Linux's number for the advice
  kVariableType,  // The label types the variable here, or with a 1 the instruction's data.
  kGap,  // The image has run natively up to here: 1 if every block that it freed has had its event.
  // So many more of the next page faults count, wherever they come. From here on, those of counted
  // records do so only if the second value is 1.
  kFaultsDue,
};

// How a function hands a new block to its caller. The numbers are part of the .ffr format.
enum class Delivery : uint8_t { kReturned, kThroughFirstArgument };

// Why the next block of a branch trace may not follow from the last. The numbers are part of the
// .ffr format.
enum class FlowBreak : uint8_t {
  kPause,      // it went into a kernel that is not traced, and will go on where it was
  kInterrupt,  // it goes into a kernel that is traced, and will come back to where it was
  kLeft,       // it ran code that the user has left out
  kLost,       // a part of the trace is missing, or cannot be decoded
};

// The last value of a kMap event has Linux's PROT_ bits, and these others beside them.
constexpr uint64_t kMapWritable = 2;
constexpr uint64_t kMapByAllocator = 0x100;
constexpr uint64_t kMapForStack = 0x200;
constexpr uint64_t kMapShared = 0x400;
constexpr uint64_t kMapExtended = 0x800;  // It continues the mapping that ends at its start.
constexpr uint64_t kMapMoved = 0x1000;    // It is the mapping that was last unmapped.
constexpr uint64_t kMapFound = 0x2000;    // It was made at some time in a gap.
// These bits hold log2 of the page size of a MAP_HUGETLB mapping, and the low half of the inode
// number of a shared one.
constexpr unsigned kMapPageSizeShift = 16;
constexpr unsigned kMapInodeShift = 32;

// A call that has not returned, or a signal handler that is running.
struct Frame {
  uint64_t stack_pointer = 0;  // the frame is gone once the stack pointer is above this
  uint64_t return_address = 0;
  FunctionId caller{};
  bool is_signal = false;
  uint64_t stack_floor = 0;  // a handler is also gone once the stack pointer is below this
  SourceLineId line{};       // of the call
  // These two are for whoever follows the stack, and are not recorded. A call whose own
  // `user_call` is 0 inherits that of the frame around it.
  uint32_t note = 0;
  uint32_t user_call = 0;
  bool operator==(const Frame&) const = default;
};

struct Event {
  EventKind kind{};
  std::array<uint64_t, 4> values{};
  std::string_view text{};
  // Who asked for the memory, from a stage that knows the call stack where the next may not.
  const Frame* caller = nullptr;
  LabelId label{};  // of that memory
};

// Takes one process image's execution, in recorded order.
class ExecutionSink {
 public:
  virtual ~ExecutionSink() = default;

  // Comes before the block's first record. An id may be defined again, as another block.
  virtual void define(BlockId id, const Block& block) = 0;
  // Whole records of the running thread.
  virtual void execute(std::span<const uint64_t> records) = 0;
  virtual void event(const Event& event) = 0;
  // The running thread's call stack, outermost first, after records have been left out.
  virtual void set_stack(std::span<const Frame> frames) = 0;
  virtual void mark(const Mark& /*mark*/) {}
  virtual void finish() = 0;

  // Offers to leave out the records of a stretch with this many accesses, instead of decoding them.
  // Its events still come.
  virtual bool pass_over(uint64_t /*accesses*/) { return false; }
  // False once no later record can matter.
  virtual bool wants_records() const { return true; }
};

class ExecutionConsumer {
 public:
  virtual ~ExecutionConsumer() = default;
  // After a fork, `parent` is a sink that this consumer made, and whose last record came just
  // before the fork; otherwise it is null. Several images may be open at once, all fed from one
  // thread.
  virtual std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                                     ExecutionSink* parent) = 0;
};

}  // namespace footfall
