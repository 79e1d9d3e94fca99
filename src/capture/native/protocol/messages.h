// What the supervisor and footfall say to each other over their socket.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "capture/engine/program_isa.h"
#include "capture/native/protocol/layout.h"

namespace footfall::native {

constexpr uint32_t kProtocolVersion = 4;

// The supervisor takes this name while it only waits for transfers that it has found half done.
constexpr const char* kFinisherName = "ff-finisher";

enum class MessageType : uint8_t {
  // From footfall.
  kStart,
  kHooks,
  kRoom,
  kCounts,
  kRelease,
  kSignalAll,
  kWatch,
  kRest,
  kLeave,
  // From the supervisor.
  kStarted,
  kNewImage,
  kNewThread,
  kNewModule,
  kDefinitions,
  kNote,
  kImageEnd,
  kLoss,
  kWake,
  kStaysOn,
};

// Take hold of a process that is about to exec, or attach to one that is running.
struct Start {
  static constexpr auto kType = MessageType::kStart;
  uint32_t version = kProtocolVersion;
  int32_t pid = 0;
  ProgramIsa isa = ProgramIsa::kHost;
  bool omits_accesses = false;
  bool hides_vdso = false;
  bool attaches = false;
  bool is_watching = true;  // as Watch says later
};

struct Started {
  static constexpr auto kType = MessageType::kStarted;
  std::string problem;  // empty if it worked
};

// An image is a process from its start, fork or exec. Images that share their memory, as after
// vfork, have one `space`, which numbers their blocks.
struct NewImage {
  static constexpr auto kType = MessageType::kNewImage;
  uint32_t image = 0;
  uint32_t space = 0;
  uint32_t pid = 0;
  uint32_t parent = 0;    // after a fork; that image has a kFork note where this one begins
  uint32_t previous = 0;  // after an exec; this one begins when that one has ended
  int32_t arena_fd = -1;  // the supervisor's descriptor; a forked image has its parent's arena
  ArenaShape shape;
  std::vector<std::string> command;
};

struct NewThread {
  static constexpr auto kType = MessageType::kNewThread;
  uint32_t image = 0;
  uint32_t slot = 0;
  uint32_t tid = 0;
};

// A file whose code is about to be translated. The supervisor waits for the Hooks.
struct NewModule {
  static constexpr auto kType = MessageType::kNewModule;
  uint32_t tid = 0;  // of a thread that can see the file
  std::string path;
  uint64_t inode = 0;
  uint64_t bias = 0;  // the run-time address less the offset in the file
};

struct Hooks {
  static constexpr auto kType = MessageType::kHooks;
  uint32_t module = 0;                                   // Module 0 is code that is in no file.
  std::vector<std::pair<uint64_t, uint32_t>> functions;  // each address with its HookKind
  std::string rseq_user{};  // the module's name, if it has restartable sequences
};

// An address: `offset` plus that word of the entry, or `offset` alone for word 0.
struct EntryValue {
  uint64_t offset = 0;
  uint8_t word = 0;
};

struct AccessDefinition {
  EntryValue address;
  uint32_t size = 0;
  uint8_t instruction = 0;
  bool is_write = false;
};

// An instruction whose accesses vary is a block by itself. Its entry holds registers, from which
// footfall works the accesses out; its definition has those of one step or lane.
enum class BlockShape : uint8_t {
  kPlain,
  kUnknownAccesses,
  kRepeat,  // rcx, rsi and rdi before the instruction, and then after it
  kLanes,   // the address, a k register or four words of a vector as the mask, and eight of indexes
            // if it has any
  kSaveArea,  // the address, rax and rdx
  kBitTest,   // the address and the bit's number
};

struct LaneShape {
  uint8_t lanes = 0;
  uint8_t mask_bytes =
      0;  // of each lane in a vector whose sign bits are the mask; 0 for a k register
  uint8_t index_bytes = 0;
  uint8_t scale = 0;
  bool is_packed = false;  // the enabled lanes lie side by side
};

// A conditional branch in the middle of a block. If it is taken, the block's entry gets the id of
// the part up to there. The ids of those parts follow that of the whole block.
struct SideExit {
  uint8_t instructions = 0;
  uint8_t words = 0;
};

struct BlockDefinition {
  uint32_t module = 0;
  uint64_t address = 0;
  uint8_t exit = 0;  // a BlockExit
  uint8_t words = 1;
  std::string lengths;
  std::string code;
  std::vector<AccessDefinition> accesses;
  std::optional<EntryValue> stack_pointer;
  BlockShape shape = BlockShape::kPlain;
  LaneShape lanes;
  bool has_short_addresses = false;  // of 32 bits
  uint64_t enabled_state = 0;        // for kSaveArea: XCR0 as the program sees it
  std::vector<SideExit> side_exits{};
};

// The next blocks of a space, each a packed BlockDefinition, or empty for a side exit. They come
// before any of them can run.
struct Definitions {
  static constexpr auto kType = MessageType::kDefinitions;
  uint32_t space = 0;
  std::vector<std::string> blocks;
};

// Something that happened at a point of a thread's ring. An FF_NOTES entry there says how many of
// the thread's notes are due.
struct Note {
  static constexpr auto kType = MessageType::kNote;
  enum Kind : uint8_t {
    kEvent,
    kFork,       // the first value is the new image
    kRead,       // The thread waits for the simulated counts of the events in the text.
    kThreadEnd,  // The first value is 1 if the thread has exited.
    kStack,  // It has run natively. The values are rip, rsp, rbp and rbx; the text is its stack.
  };
  uint32_t image = 0;
  uint32_t slot = 0;
  Kind kind = kEvent;
  uint32_t event = 0;  // an EventKind
  std::array<uint64_t, 4> values{};
  std::string text;
};

struct Counts {
  static constexpr auto kType = MessageType::kCounts;
  uint32_t tid = 0;
  std::optional<std::vector<std::optional<uint64_t>>> values;
};

// The image ends once its threads have.
struct ImageEnd {
  static constexpr auto kType = MessageType::kImageEnd;
  enum Cause : uint8_t { kExit, kExec, kLetGo };
  uint32_t image = 0;
  Cause cause = kExit;
  int32_t wait_status = 0;
};

struct LossMessage {
  static constexpr auto kType = MessageType::kLoss;
  enum Kind : uint8_t { kUntraced, kUnknownInstruction, kFailure };
  Kind kind = kUntraced;
  std::string detail;
};

// A message that is one number or none.
template <MessageType Type>
struct Signal {
  static constexpr auto kType = Type;
  uint64_t value = 0;
};
using Room = Signal<MessageType::kRoom>;            // That thread's ring has room again.
using Release = Signal<MessageType::kRelease>;      // image << 32 | slot: its ring has been read.
using SignalAll = Signal<MessageType::kSignalAll>;  // Send that signal to every process.
using Watch = Signal<MessageType::kWatch>;  // With 0 the processes run natively, until a 1 comes.
using Rest = Signal<MessageType::kRest>;    // That image may run natively to its end.
using Leave = Signal<MessageType::kLeave>;  // Let every process go.

using Wake = Signal<MessageType::kWake>;  // A ring is full.
// It is the last message, but the supervisor will not end until some system calls have.
using StaysOn = Signal<MessageType::kStaysOn>;

}  // namespace footfall::native
