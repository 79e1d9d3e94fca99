// Follows the calls of one image's threads. Where blocks give the stack pointer, that decides
// which calls have ended; in a hardware trace, the address that a thread goes to must.
#pragma once

#include <unordered_map>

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
    // It is no function, but the place at which a signal or an interrupt came, after `from`.
    bool is_interruption = false;
  };

  struct Thread : FlowThread {
    enum class State : uint8_t { kAdrift, kPaused, kInterrupted, kAssigned };

    // Null while the next block does not simply follow from it. The other three then say how.
    FlowBlock* last = nullptr;
    State state = State::kAdrift;
    FlowBlock* suspended = nullptr;
    uint64_t expected = 0;

    bool last_moved_stack = false;
    bool has_jumped_out = false;  // of the code that is traced
    bool is_restoring = false;    // a handler has returned, and sigreturn comes next
    std::vector<OpenCall> calls;
    CallStack machine;
  };

  CallTracker(FlowFunctions& functions, FlowCode& code, FlowListener* listener)
      : functions_(functions), code_(code), listener_(listener) {}

  // The rest is about this thread.
  void switch_to(Thread* thread);

  // For a thread with no `last`. Gives the block that `next` follows from after all, or null.
  FlowBlock* resume(FlowBlock& next);
  // Unless `last` ends in a direct jump of any kind within its function.
  void follow(FlowBlock& last, FlowBlock& next);

  void take_break(FlowBreak kind, uint64_t address);
  void leave_counted_part();
  void take_signal(const Event& event);
  void assign(std::span<const Frame> frames);
  void end();

  // How often a stack was given up for being too deep.
  uint64_t overflows() const { return overflows_; }
  // How often it could not tell which calls had ended.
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
  void find_footing(FlowBlock& next);
  void leave_trace(FlowBlock* last);

  FlowFunctions& functions_;
  FlowCode& code_;
  FlowListener* listener_;
  Thread* thread_ = nullptr;
  std::vector<uint32_t> open_;  // by row, how many of the thread's calls are to it
  uint64_t overflows_ = 0;
  uint64_t guesses_ = 0;
};

}  // namespace footfall
