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

  // Whether no signal handler is running, and so many more calls can be followed. A block then has
  // no lasting effect if a later one leaves the stack pointer as high as it has, or higher.
  bool is_plain(size_t calls) const { return handlers_ == 0 && depth_ + calls < kMaxDepth; }

  // Follows blocks in a hot loop, with what it needs in registers. While it exists, nothing else
  // may use the stack.
  class Follower {
   public:
    explicit Follower(CallStack& stack) : stack_(stack) { load(); }
    Follower(const Follower&) = delete;
    ~Follower() { save(); }

    // The innermost frame, or one that stands for none.
    const Frame& top() const { return *top_; }

    // If the block is a return from the innermost frame alone, this pops that frame and returns it.
    // Otherwise it does nothing, and returns null.
    const Frame* try_return(const StackEffect& effect, const uint64_t* record) {
      const uint64_t stack_pointer = effect.offset + record[effect.word];
      const bool is_usual = effect.returns && top_ < plain_end_ &&
                            top_->stack_pointer < stack_pointer &&
                            top_[-1].stack_pointer >= stack_pointer;
      return is_usual ? top_-- : nullptr;
    }

    // Follows a block that returns from no frame, if it is a usual one. Otherwise this does
    // nothing, and returns false.
    bool try_to_stay_or_call(const StackEffect& effect, const uint64_t* record, uint32_t note) {
      const uint64_t stack_pointer = effect.offset + record[effect.word];
      // A call has pushed its return address, over that of any frame that had the same place.
      const uint64_t before = stack_pointer + static_cast<uint64_t>(effect.calls);
      if (top_->stack_pointer < before || top_ >= plain_end_) return false;
      if (!effect.calls) return true;
      const uint32_t outer_call = top_->user_call;
      *++top_ = effect.call;
      top_->stack_pointer = stack_pointer;
      top_->note = note;
      top_->user_call = effect.call.user_call != 0 ? effect.call.user_call : outer_call;
      return true;
    }

    // A call's frame gets `note`.
    void follow(const StackEffect& effect, const uint64_t* record, uint32_t note = 0) {
      if (try_to_stay_or_call(effect, record, note) || try_return(effect, record) != nullptr)
        return;
      save();
      stack_.follow_slowly(effect, effect.offset + record[effect.word], note);
      load();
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
