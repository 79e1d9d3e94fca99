#pragma once

#include <span>
#include <vector>

#include "model/execution.h"

namespace footfall {

// What a block does to the call stack. That of a block without a stack pointer changes nothing.
struct StackEffect {
  Frame call;  // what a call pushes, but for its stack pointer
  // The stack pointer is `offset` plus the record's word number `word`, whose header is word 0.
  uint64_t offset = 0;
  uint8_t word = 0;
  bool moves = false;  // the block has a stack pointer to follow
  bool calls = false;
  bool returns = false;

  StackEffect() = default;
  StackEffect(BlockId id, const Block& block);
};

// One thread's call stack. It goes by the stack pointer, not by pairing calls with returns, so
// tail calls, longjmp and exceptions leave it right. A switch to another stack (a coroutine) looks
// like a return from every frame below the new stack pointer.
class CallStack {
 public:
  static constexpr size_t kMaxDepth = 1 << 20;  // deeper calls are not followed

  std::span<const Frame> frames() const { return {&frames_[1], depth_}; }
  size_t depth() const { return depth_; }
  void assign(std::span<const Frame> frames);

  // Follows blocks in a hot loop, with what it needs in registers. While it exists, nothing else
  // may use the stack.
  class Follower {
   public:
    explicit Follower(CallStack& stack) : stack_(stack) { load(); }
    Follower(const Follower&) = delete;
    ~Follower() { save(); }

    // Calls and returns come in no predictable order, so one path without a branch serves both.
    // Returns the innermost frame, or one that stands for none. A call's frame gets `note`.
    Frame& follow(const StackEffect& effect, const uint64_t* record, uint32_t note = 0) {
      const uint64_t stack_pointer = effect.offset + record[effect.word];
      // A call has pushed its return address, over that of any frame that had the same place.
      const uint64_t before = stack_pointer + static_cast<uint64_t>(effect.calls);
      Frame* const kept = top_ - static_cast<size_t>(top_->stack_pointer < before);
      if (kept->stack_pointer < before || kept >= plain_end_) [[unlikely]] {
        save();
        stack_.follow_slowly(effect, stack_pointer, note);
        load();
        return *top_;
      }
      kept[1] = effect.call;
      kept[1].stack_pointer = stack_pointer;
      kept[1].note = note;
      kept[1].user_call = effect.call.user_call != 0 ? effect.call.user_call : kept->user_call;
      return *(top_ = kept + static_cast<size_t>(effect.calls));
    }

   private:
    void load() {
      top_ = &stack_.frames_[stack_.depth_];
      plain_end_ = stack_.frames_.data() + stack_.plain_depth_;
    }
    void save() { stack_.depth_ = top_ - stack_.frames_.data(); }

    CallStack& stack_;
    Frame* top_ = nullptr;
    const Frame* plain_end_ = nullptr;
  };

  void follow(const StackEffect& effect, const uint64_t* record) {
    Follower(*this).follow(effect, record);
  }

  // The frame at that depth. That at depth 0 stands for none, and has no notes.
  Frame& at(size_t depth) { return frames_[depth]; }

  // Follows signals, and passes over other events.
  void follow(const Event& event);

 private:
  void follow_slowly(const StackEffect& effect, uint64_t stack_pointer, uint32_t note);
  void push(const Frame& frame);
  void leave_handlers(uint64_t stack_pointer);
  size_t innermost_handler() const;
  void update_plain_depth();

  // The first is never popped, and is no part of the stack. Spare ones follow the last in use.
  std::vector<Frame> frames_{{.stack_pointer = UINT64_MAX}, {}};
  size_t depth_ = 0;
  size_t handlers_ = 0;     // how many of the frames are signals
  size_t plain_depth_ = 0;  // Below this depth there is room for a call, and no handler is running.
};

}  // namespace footfall
