// Tracks the call stacks of one image's threads. The stack pointer, where it is recorded, tells
// which calls have ended. A hardware trace lacks it, so branch targets are used instead.
#pragma once

#include "branches/listener.h"
#include "model/call_stack.h"

namespace footfall {

class CallTracker {
 public:
  struct OpenCall {
    uint32_t row = 0;
    uint32_t machine_depth = 0;
    uint64_t return_address = 0;  // 0 if that is unknown
    uint64_t entered_at = 0;
    FlowBlock* from = nullptr;
    // The entry is not a call: it marks where a signal or interrupt arrived, after `from`.
    bool is_interruption = false;
  };

  struct Thread : FlowThread {
    enum class State : uint8_t { kUnsynced, kPaused, kInterrupted, kAssigned };

    // The last block that ran. It is null after a break, which the next three fields describe.
    FlowBlock* last = nullptr;
    State state = State::kUnsynced;
    FlowBlock* suspended = nullptr;
    uint64_t expected = 0;

    bool last_moved_stack = false;
    bool has_jumped_out = false;  // the thread jumped out of the traced code
    bool is_restoring = false;    // a handler has returned, and sigreturn comes next
    std::vector<OpenCall> calls;
    CallStack machine;
  };

  CallTracker(FlowFunctions& functions, FlowCode& code, FlowListener* listener)
      : functions_(functions), code_(code), listener_(listener) {}

  // Selects the thread that the methods below apply to.
  void switch_to(Thread* thread);

  // Call when the thread's `last` is null. Returns the block that precedes `next`, if known.
  FlowBlock* resume(FlowBlock& next);
  // Updates the stack. The caller may skip this for direct jumps and branches within a function.
  void follow(FlowBlock& last, FlowBlock& next);

  void take_break(FlowBreak kind, uint64_t address);
  void leave_counted_part();
  void take_signal(const Event& event);
  void assign(std::span<const Frame> frames);
  void end();

  // How often a stack was discarded for being too deep.
  uint64_t overflows() const { return overflows_; }
  // How often the tracker had to guess which calls had ended.
  uint64_t guesses() const { return guesses_; }

 private:
  void push(const OpenCall& call, Arrival arrival, const FlowBlock* from, const FlowBlock* to);
  void enter(Arrival arrival, FlowBlock* from, const FlowBlock& to, uint64_t return_address = 0);
  void replace(Arrival arrival, const FlowBlock* from, const FlowBlock& to);
  void interrupt(FlowBlock* after, uint64_t address);
  void pop();
  void pop_to(size_t size);
  bool pop_below(size_t machine_depth, const FlowBlock& next);
  FlowBlock* pop_through(size_t index);
  std::optional<size_t> returning_to(uint64_t address, bool only_interruptions) const;
  bool is_in_function() const;
  bool unwind_to(const FlowBlock& next);
  void follow_call(FlowBlock& last, FlowBlock& next);
  void follow_return(FlowBlock& last, FlowBlock& next);
  void follow_jump(FlowBlock& last, FlowBlock& next);
  void resynchronise(FlowBlock& next);
  void leave_trace(FlowBlock* last);

  FlowFunctions& functions_;
  FlowCode& code_;
  FlowListener* listener_;
  Thread* thread_ = nullptr;
  std::vector<uint32_t> open_counts_;  // the thread's number of open calls, by function row
  uint64_t overflows_ = 0;
  uint64_t guesses_ = 0;
};

}  // namespace footfall
