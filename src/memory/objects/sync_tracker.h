// Follows the locks that each thread holds and the barriers that it passes, by the names of the
// functions that it calls. It needs no events, so it works on every recording.
#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

// Each process image has its own tracker.
class SyncTracker {
 public:
  // Reasons why the tracker may have to see a block.
  enum Flag : uint32_t {
    kLockCall = 1,  // It is the start of a function that takes or releases a lock.
    kTeamCall = 2,  // It is the start of a barrier or a parallel region, or where one returns to.
    kAnyBlock = 4,  // Every block has this. What a call writes tells which lock it is for.
    kOfOpenMp = 8,
  };
  static constexpr unsigned kFlagBits = 4;

  // What a block has changed, besides the running thread's locks.
  struct Change {
    std::vector<ThreadId> passed;  // the threads that have passed barrier number barriers()
    uint64_t new_return = 0;       // Blocks that are defined at this address now need kTeamCall.
  };

  explicit SyncTracker(const Catalog& catalog) : catalog_(catalog) {}

  // Returns the block's flags.
  uint32_t define(const Block& block);

  // The flags of the blocks that follow() must be given next.
  uint32_t wanted(bool may_share) const;
  // Call this before the block runs. `frames` is the running thread's call stack.
  Change follow(const Block& block, uint32_t flags, const uint64_t* record,
                std::span<const Frame> frames);

  HeldLocks locks() const;
  uint64_t barriers() const { return barriers_; }

  void switch_to(ThreadId thread) { thread_ = &threads_[tid_ = thread]; }
  void end_thread(ThreadId thread);
  // Call this if the running thread's latest blocks may have been left out.
  void resume() { thread_->may_be_waiting = !thread_->has_met_barrier; }

 private:
  enum class Role : uint8_t {
    kNone,
    kLock,
    kSharedLock,
    kAttempt,  // It may fail. If it does not, it writes the lock's owner.
    kUnlock,
    kBarrier,
    kTeamBarrier,
    kRegion
  };

  struct KnownFunction {
    Role role = Role::kNone;
    bool is_of_openmp = false;
    uint64_t start = UINT64_MAX;  // the lowest address that has run
  };

  struct Lock {
    uint64_t address = 0;  // It is 0 for a further hold of a recursive lock.
    bool is_shared = false;
  };

  // A call whose lock or barrier, or whose outcome, is not yet known.
  struct Call {
    Role role = Role::kNone;
    size_t depth = 0;
    uint64_t stack_pointer = 0;
    uint64_t lock = 0;         // the address of its first atomic instruction
    bool has_written = false;  // to any place but the stack
  };

  struct Thread {
    std::vector<Lock> locks;
    Call call;
    bool is_of_openmp = false;
    bool has_seen_all_arrive = false;
    // The barrier that another thread has left while this one's call had not yet named its own.
    uint64_t opened_barrier = 0;
    bool has_met_barrier = false;
    bool may_be_waiting = false;  // at a barrier that it was not seen to enter
    uint64_t barrier_return = 0;  // It is not 0 while the thread waits at a barrier.
    uint64_t barrier = 0;         // its address, or 0 for OpenMP's
  };

  static Role role_of(std::string_view name);
  void enter(Role role, std::span<const Frame> frames, Change& change);
  void wait_until(uint64_t return_address, uint64_t barrier, Change& change);
  void leave_barrier(Change& change);
  void find_barrier(FunctionId running, std::span<const Frame> frames, Change& change);
  void follow_call(const Block& block, const uint64_t* record);
  void end_call();
  void take(Lock lock);
  template <class Passes>
  void pass_barrier(Change& change, Passes passes);

  const Catalog& catalog_;
  std::unordered_map<FunctionId, KnownFunction> functions_;
  std::set<uint64_t> returns_;
  std::map<ThreadId, Thread> threads_;
  Thread unnamed_;  // stands for the running thread until an event names it
  Thread* thread_ = &unnamed_;
  ThreadId tid_ = 0;
  uint64_t barriers_ = 0;
  // The outermost parallel region that is open, if the address is not 0.
  uint64_t region_return_ = 0;
  ThreadId region_owner_ = 0;
};

}  // namespace footfall
