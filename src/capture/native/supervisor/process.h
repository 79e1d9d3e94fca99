// The supervisor's picture of the traced threads, processes and address spaces.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <set>

#include "capture/native/protocol/channel.h"
#include "capture/native/supervisor/absent_pages.h"
#include "capture/native/supervisor/allocator_patches.h"
#include "capture/native/supervisor/code_cache.h"
#include "capture/native/supervisor/placement.h"
#include "capture/native/supervisor/timer_brake.h"
#include "capture/native/supervisor/tracee.h"
#include "capture/native/supervisor/transfer.h"
#include "model/execution.h"

namespace footfall::native {

// Whether an address space runs natively, and what that needs.
struct NativeState {
  bool is_wanted = false;  // Each thread follows this when it next goes on.
  // The first to do so sets the space up. This says for which way, unless it has just been found.
  std::optional<bool> is_set_up = false;
  bool is_parking = false;   // Its threads are being stopped, so that it can change its way.
  bool is_resting = false;   // It will not be watched again.
  uint64_t entry_point = 0;  // It is 0 once the loader has come there, and the allocator is known.
  std::vector<Mapping> mappings{};  // as footfall knows them, while it runs natively
  AllocatorPatches patches{};
  AbsentPageFinder absent_pages{};
  int64_t frames_in_trampolines = 0;  // of signal handlers that may return into the arena
};

// An address space. Several processes have one after vfork.
struct Space {
  uint32_t id;
  std::shared_ptr<Arena> arena;
  ProgramMemory memory;
  std::unique_ptr<CodeCache> code{};
  Placement placement{};
  uint64_t heap_end = 0;
  // Its process has been attached to, or descends from one. So it places its own mappings, may use
  // rseq, and is rid of the arena in the end.
  bool is_attached = false;
  NativeState native{};
};

// The kernel's struct sigaction.
struct SignalAction {
  uint64_t handler = 0;
  uint64_t flags = 0;
  uint64_t restorer = 0;
  uint64_t mask = 0;

  bool is_ignored() const { return handler == 1; }
  bool has_handler() const { return handler > 1; }
};

struct Process {
  pid_t pid = 0;
  uint32_t image = 0;  // 0 before the first exec, and once the image has ended
  std::shared_ptr<Space> space{};
  std::vector<std::string> command{};
  std::set<pid_t> threads{};
  uint64_t threads_created = 0;
  bool is_leaving = false;  // Its threads are being let go, to run natively.

  // When one of the recorder's traps meets SIGTRAP blocked or ignored, the kernel resets its
  // action. So the program's own action is kept here, and is put back when it matters.
  SignalAction trap_action{};
  bool is_trap_action_lost = false;
};

// A system call that the supervisor is watching.
struct WatchedCall {
  long number = 0;
  std::array<uint64_t, 6> arguments{};  // the program's own
  uint64_t next_pc = 0;
  uint64_t reserved = 0;  // the address that Placement has chosen for it
  uint64_t reserved_bytes = 0;
  uint64_t clone_flags = 0;
  std::optional<SignalAction> new_action{};
  std::optional<Mapping> moved{};  // what mremap is about to move
  uint64_t translated_next = 0;    // the address after the translated instruction
  // The thread was in it when the supervisor had to stop it. It is made again, and may last long.
  bool may_block = false;
  std::optional<Transfer> transfer{};  // It is such a call, and is half done.
  std::optional<std::chrono::steady_clock::time_point> deadline{};  // of such a wait
  bool has_other_arguments = false;                                 // than the program's
  bool awaits_child = false;  // It is a fork or clone that the kernel has yet to report.
  bool is_entered = false;
  bool is_in_vfork = false;
};

// Where a thread writes its entries. The supervisor adds its notes there while the thread is
// stopped.
class ThreadRing {
 public:
  ThreadRing(std::shared_ptr<Arena> arena, uint32_t image, Channel& channel);

  uint32_t slot() const { return slot_; }
  uint64_t address() const { return arena_->slot_address(slot_); }
  ThreadControl& control() const { return arena_->control(slot_); }

  // Notes wait until post(), which marks their place in the ring and in time.
  void note(Note::Kind kind, const std::array<uint64_t, 4>& values = {}, std::string text = "");
  void note(EventKind event, const std::array<uint64_t, 4>& values = {}, std::string text = "");
  void post();

  // Commits what a block has done before a signal cut it short.
  void commit_cut_block(const Point& point, const user_regs_struct& registers);

  // The last note, which does not fail even if the program has written over the cursor.
  void end(bool has_exited);

  // Posts the notes. Returns false if the thread cannot go on until footfall has made room.
  bool prepare_to_run();

 private:
  bool is_cursor_sound() const;
  uint64_t* append(uint64_t id, uint64_t words) const;

  std::shared_ptr<Arena> arena_;
  uint32_t image_;
  uint32_t slot_;
  Channel& channel_;
  uint64_t unposted_ = 0;
  bool has_appended_ = false;
};

struct Thread : Tracee {
  // Why the thread is being single-stepped.
  enum class Step : uint8_t {
    kNone,
    kToPoint,      // out of added code, to where its own state can be told
    kIntoHandler,  // with a signal, so that it stops at the handler's first instruction
    kNatively,     // over an instruction that cannot be translated
  };
  // Why it is being kept stopped.
  enum class Wait : uint8_t { kNone, kForRoom, kForCounts, kForOthers, kForReceiver };

  Thread(pid_t id, std::shared_ptr<Process> owner) : Tracee(id), process(std::move(owner)) {}

  Space& space() const { return *process->space; }

  std::shared_ptr<Process> process;
  std::unique_ptr<ThreadRing> ring;  // null before the first exec, and from its exit on
  uint64_t number = 0;               // in its image, in the order of creation
  uint64_t first_pc = 0;
  uint64_t stack_start = 0;
  uint64_t stack_end = 0;

  bool has_started = false;  // A new thread has had its first stop.
  bool is_native = false;    // Its registers are the program's own, with rip in the program's code.
  bool runs_natively = false;  // It last went on in the program's own code.
  bool is_indirect = false;    // It has come to rip by an indirect branch.
  bool blocks_trap = false;    // The program has SIGTRAP blocked.
  bool has_ended = false;      // It has called exit, and will not stop again.
  Step step = Step::kNone;
  Wait wait = Wait::kNone;
  std::deque<siginfo_t> held;        // signals that wait for the thread to reach a point
  std::optional<uint64_t> own_mask;  // while other signals are blocked for that
  TimerBrake brake;
  int entering_signal = 0;
  bool had_trap_flag = false;  // where that signal interrupted it
  uint64_t stepped_pc = 0;     // for Step::kNatively
  std::optional<WatchedCall> call;
  uint64_t counts_address = 0;
  uint64_t counts_wanted = 0;
};

}  // namespace footfall::native
