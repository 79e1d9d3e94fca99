// What the kernel and programs did, in the order of time, whoever traced it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace footfall {

constexpr uint32_t kNoCpu = UINT32_MAX;
// In a switch, whichever of the threads that a trace does not follow; perhaps the idle one.
constexpr uint32_t kUntraced = UINT32_MAX;

constexpr char kWordSeparator = '\x1f';

// Its texts last only for the call that passes it.
struct TimelineEvent {
  // Beside each, the fields that it has. Recordings hold these numbers, so new ones go last.
  enum class Kind : uint8_t {
    kOther,
    kSwitch,        // from `subject`, named `text`, in `state`; to `next`, named `detail`
    kWaking,        // `subject`, `text`; on the waker's CPU, and perhaps before its sleep
    kWoken,         // the same; perhaps on its own CPU
    kFork,          // the new `subject`, `text`, `subject_pid`, `namespace_tid`
    kKnownThread,   // the same, of one that was there before; it may be out of date
    kExec,          // the running thread's; `detail` is the program's path, if it is known
    kSyscallEnter,  // `text`; `address` is that of the mutex, if it is a futex wait for one
    kSyscallExit,   // `bytes` is 1 more than its result, 1 if it failed, and 0 if that is unknown
    kInterrupt,     // `text`
    kEndInterrupt,  //
    kCall,          // `address`; or a function `text` of the module `detail`, and its number from 1
    kReturn,        // `address`, unless it is 0
    kMark,          // `text`, with its fields in `detail` if they are wanted
    kCode,          // the file `text` is at `address`, for `bytes`; `is_relocated`
    kBuildId,       // `text`, of the file at `address`
    // These two are not events of the trace. Between them some of its CPU's, or with none all
    // CPUs', may be missing.
    kGapStart,
    kGapEnd,
    kBeginRegion,  // `text`
    kEndRegion,    // `text`
    kSample,       // `text` is a stack (model/stack_text.h); `bytes` is its period in ns
    kRename,       // `subject`, or with 0 the running thread, is now called `text`
    // `subject` is blocking or blocked in the stack `text`. If they are known, `detail` is its
    // system call, `address` the mutex that it waits for, and `next` the thread that holds that.
    kWaitStack,
    kWakerStack,  // the running thread wakes `subject` from the stack `text`
    kCommand,     // `subject`'s process has the words of `text`, with kWordSeparator between them
    kTransfers,   // `subject` has made `address` more calls like `text`, which moved `bytes`
  };
  enum class State : uint8_t { kRunnable, kBlocked, kDead };

  Kind kind{};
  bool is_user = false;  // from a trace of user space
  uint32_t host = 0;
  uint32_t cpu = kNoCpu;
  int64_t time_ns = 0;

  // The running thread, where the trace says; in user space, as its namespace numbers it.
  std::optional<uint32_t> tid{};
  std::optional<uint32_t> pid{};
  std::string_view thread_name{};

  uint32_t subject = 0;
  std::optional<uint32_t> subject_pid{};
  uint32_t namespace_tid = 0;
  uint32_t next = 0;
  State state{};
  bool is_relocated = false;
  bool is_in_interrupt = false;  // of a wake-up, where the trace says
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string_view text{};
  std::string_view detail{};
};

class TimelineSink {
 public:
  virtual ~TimelineSink() = default;
  // The number for its events.
  virtual uint32_t host(const std::string& name) = 0;
  virtual bool wants_fields() const = 0;
  virtual void add(const TimelineEvent& event) = 0;
  virtual void add_discarded(uint64_t events) = 0;
  // What is missing then takes other commands.
  virtual void note_own_recording() {}
  // While recording: nothing older is to come.
  virtual void reach(int64_t /*time_ns*/) {}
};

}  // namespace footfall
