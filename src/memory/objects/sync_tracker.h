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
    kAtomic = 4,    // It has an atomic instruction, whose address tells which lock a call is for.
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

 private:
  enum class Role : uint8_t { kNone, kLock, kSharedLock, kUnlock, kBarrier, kTeamBarrier, kRegion };

  struct KnownFunction {
    Role role = Role::kNone;
    bool is_of_openmp = false;
    uint64_t start = UINT64_MAX;  // the lowest address that has run
  };

  struct Thread {
    std::vector<uint16_t> locks;      // Shared ones, and ones not yet known, are 0.
    Role unidentified = Role::kNone;  // the call that awaits its first atomic instruction
    bool is_of_openmp = false;
    uint64_t barrier_return = 0;  // It is not 0 while the thread waits at a barrier.
    uint64_t barrier = 0;         // its address, or 0 for OpenMP's
  };

  static Role role_of(std::string_view name);
  void enter(Role role, uint64_t return_address, Change& change);
  void identify(uint64_t address);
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
