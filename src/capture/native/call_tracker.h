#pragma once

#include <optional>

#include "capture/engine/hook_kind.h"
#include "model/allocation_sites.h"

namespace footfall::native {

// Turns one thread's entries to hooked functions, and its exits from them, into events.
class CallTracker {
 public:
  // All threads share `last_freed`, since any of them may allocate that block again.
  explicit CallTracker(uint64_t& last_freed) : last_freed_(last_freed) {}

  static Delivery delivery_of(HookKind kind) {
    return kind == HookKind::kAllocatesInto ? Delivery::kThroughFirstArgument : Delivery::kReturned;
  }

  // From kReallocatesSized on, `third` is the fourth argument. `site` is null unless the call is
  // made natively, so that the sink does not know the stack.
  void enter(HookKind kind, const std::array<uint64_t, 3>& arguments, const AllocationSite* site,
             ExecutionSink& sink);

  // What the latest call has asked for.
  uint64_t bytes() const { return bytes_; }

  // An exception or a longjmp leaves the call without returning. `stored` is what posix_memalign
  // gave.
  void leave(bool has_returned, uint64_t result, uint64_t stored, ExecutionSink& sink);

 private:
  HookKind kind_{};
  uint64_t subject_ = 0;
  uint64_t bytes_ = 0;
  std::optional<AllocationSite> mapping_site_;
  uint64_t& last_freed_;
};

}  // namespace footfall::native
