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

  void enter(HookKind kind, uint64_t first, uint64_t second, uint64_t third, ExecutionSink& sink) {
    if (kind == HookKind::kFrees) {
      // `delete` goes on to free() with the same block.
      if (std::exchange(last_freed_, first) != first && first != 0)
        sink.event({EventKind::kFree, {first}});
      return;
    }
    kind_ = kind;
    subject_ = first;
    bytes_ = kind == HookKind::kAllocates          ? first
             : kind == HookKind::kAllocatesArray   ? first * second
             : kind == HookKind::kReallocatesArray ? second * third
             : kind == HookKind::kAllocatesInto    ? third
                                                   : second;
    const bool frees = kind == HookKind::kReallocates || kind == HookKind::kReallocatesArray;
    if (kind != HookKind::kJoins) sink.event({EventKind::kAllocatorCall, {frees ? first : 0}});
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
