#pragma once

#include <span>
#include <vector>

#include "model/execution.h"

namespace footfall {

// What a block does to the call stack.
struct StackEffect {
  RecordedValue stack_pointer;
  uint64_t return_address = 0;
  FunctionId function{};
  SourceLineId line{};
  bool moves = false;  // the block has a stack pointer to follow
  bool calls = false;
  bool returns = false;

  StackEffect() = default;
  explicit StackEffect(const Block& block);
};

// One thread's call stack. It goes by the stack pointer, not by pairing calls with returns, so
// tail calls, longjmp and exceptions leave it right. A switch to another stack (a coroutine) looks
// like a return from every frame below the new stack pointer.
class CallStack {
 public:
  static constexpr size_t kMaxDepth = 1 << 20;  // deeper calls are not followed

  std::span<const Frame> frames() const { return frames_; }
  size_t depth() const { return frames_.size(); }
  void assign(std::span<const Frame> frames);

  // For a block whose `effect.moves`.
  void follow(const StackEffect& effect, const uint64_t* record) {
    const uint64_t stack_pointer = effect.stack_pointer.in(record);
    if (handlers_ > 0) [[unlikely]] {
      leave_handlers(stack_pointer);
    }
    // A call has pushed its return address, over that of any frame that had the same place.
    const uint64_t before = stack_pointer + (effect.calls ? 1 : 0);
    while (!frames_.empty() && frames_.back().stack_pointer < before && !frames_.back().is_signal) {
      frames_.pop_back();
    }
    if (!effect.calls || depth() >= kMaxDepth) return;
    // In place: copying a frame that has just been built makes the loads wait for its stores.
    Frame& frame = frames_.emplace_back();
    frame.stack_pointer = stack_pointer;
    frame.return_address = effect.return_address;
    frame.caller = effect.function;
    frame.line = effect.line;
  }

  // Follows signals, and passes over other events.
  void follow(const Event& event);

 private:
  void leave_handlers(uint64_t stack_pointer);
  size_t innermost_handler() const;

  std::vector<Frame> frames_;
  size_t handlers_ = 0;  // how many of the frames are signals
};

}  // namespace footfall
