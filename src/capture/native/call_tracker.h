#pragma once

#include <utility>

#include "capture/engine/hook_kind.h"
#include "model/execution.h"

namespace footfall::native {

// Turns one thread's entries to hooked functions, and its exits from them, into events.
class CallTracker {
 public:
  // All threads share `last_freed`, since any of them may allocate that block again.
  explicit CallTracker(uint64_t& last_freed) : last_freed_(last_freed) {}

  // For kReallocatesSized, `third` is the fourth argument.
  void enter(HookKind kind, uint64_t first, uint64_t second, uint64_t third, ExecutionSink& sink) {
    using enum HookKind;
    if (kind == kFrees) {
      // `delete` goes on to free() with the same block.
      if (std::exchange(last_freed_, first) != first && first != 0)
        sink.event({EventKind::kFree, {first}});
      return;
    }
    kind_ = kind;
    subject_ = first;
    if (kind == kJoins) return;
    bytes_ = kind == kAllocates                                       ? first
             : kind == kAllocatesArray                                ? first * second
             : kind == kReallocatesArray || kind == kAllocatesArrayIn ? second * third
             : kind == kAllocatesAligned || kind == kReallocates      ? second
                                                                      : third;
    const bool frees_first =
        kind == kReallocates || kind == kReallocatesArray || kind == kReallocatesSized;
    const uint64_t old_block = frees_first ? first : kind == kReallocatesIn ? second : 0;
    const Delivery delivery =
        kind == kAllocatesInto ? Delivery::kThroughFirstArgument : Delivery::kReturned;
    sink.event({EventKind::kAllocatorCall, {old_block, static_cast<uint64_t>(delivery)}});
  }

  // An exception or a longjmp leaves the call without returning. `stored` is what posix_memalign
  // gave.
  void leave(bool has_returned, uint64_t result, uint64_t stored, ExecutionSink& sink) {
    last_freed_ = 0;
    if (kind_ != HookKind::kJoins) {
      const uint64_t block = kind_ == HookKind::kAllocatesInto ? stored : result;
      sink.event({EventKind::kAllocate, {has_returned ? block : 0, bytes_}});
    } else if (has_returned && static_cast<uint32_t>(result) == 0) {
      sink.event({EventKind::kThreadJoin, {subject_}});
    }
  }

 private:
  HookKind kind_{};
  uint64_t subject_ = 0;
  uint64_t bytes_ = 0;
  uint64_t& last_freed_;
};

}  // namespace footfall::native
