#include "branches/call_tracker.h"

#include <utility>

namespace footfall {

namespace {

using State = CallTracker::Thread::State;

// Bounds the search when a return matches no open call, as happens with coroutines.
constexpr size_t kMostSearchedCalls = 256;
constexpr uint64_t kSyscallBytes = 2;

bool is_in_kernel(uint64_t address) { return address >> 63 != 0; }

// The kernel restarts an interrupted system call by resuming at the syscall instruction.
bool resumes_at(const FlowBlock* last, uint64_t expected, uint64_t address) {
  return address == expected || (last != nullptr && last->exit == BlockExit::kSyscall &&
                                 address + kSyscallBytes == expected);
}

}  // namespace

void CallTracker::switch_to(Thread* thread) {
  for (size_t i = 0; thread_ != nullptr && i < thread_->calls.size(); ++i) {
    if (!thread_->calls[i].is_interruption) --open_counts_[thread_->calls[i].row];
  }
  thread_ = thread;
  for (size_t i = 0; thread_ != nullptr && i < thread_->calls.size(); ++i) {
    if (!thread_->calls[i].is_interruption) ++open_counts_[thread_->calls[i].row];
  }
}

inline void CallTracker::push(const OpenCall& call, Arrival arrival, const FlowBlock* from,
                              const FlowBlock* to) {
  if (thread_->calls.size() >= CallStack::kMaxDepth) [[unlikely]] {
    pop_to(0);
    ++overflows_;
  }
  // Copy field by field: a whole-struct copy of a just-built call stalls on store forwarding.
  OpenCall& added = thread_->calls.emplace_back();
  added.row = call.row;
  added.machine_depth = call.machine_depth;
  added.return_address = call.return_address;
  added.entered_at = thread_->instructions;
  added.from = call.from;
  added.is_interruption = call.is_interruption;
  if (call.is_interruption) return;
  if (call.row >= open_counts_.size()) open_counts_.resize(functions_.rows.size());
  ++open_counts_[call.row];
  if (to != nullptr && (arrival != Arrival::kUnseen || to->starts_function))
    ++functions_.rows[call.row].calls;
  if (listener_ != nullptr) listener_->enter(*thread_, arrival, from, to, call.row);
  ++thread_->depth;
}

void CallTracker::enter(Arrival arrival, FlowBlock* from, const FlowBlock& to,
                        uint64_t return_address) {
  push({to.row, static_cast<uint32_t>(thread_->machine.depth()), return_address, 0, from}, arrival,
       from, &to);
}

void CallTracker::replace(Arrival arrival, const FlowBlock* from, const FlowBlock& to) {
  const OpenCall& old = thread_->calls.back();
  const OpenCall call{to.row, old.machine_depth, old.return_address, 0, old.from};
  pop();
  if (arrival == Arrival::kTailCall) ++functions_.rows[to.row].tail_calls;
  push(call, arrival, from, &to);
}

void CallTracker::interrupt(FlowBlock* after, uint64_t address) {
  push({0, static_cast<uint32_t>(thread_->machine.depth()), address, 0, after, true}, {}, nullptr,
       nullptr);
}

inline void CallTracker::pop() {
  const OpenCall& call = thread_->calls.back();
  if (!call.is_interruption) {
    if (--open_counts_[call.row] == 0)
      functions_.rows[call.row].total_instructions += thread_->instructions - call.entered_at;
    --thread_->depth;
    if (listener_ != nullptr) listener_->leave(*thread_);
  }
  thread_->calls.pop_back();
}

void CallTracker::pop_to(size_t size) {
  while (thread_->calls.size() > size) pop();
}

// Ends the calls that the stack pointer has risen above, and says whether there were any.
bool CallTracker::pop_below(size_t machine_depth, const FlowBlock& next) {
  const std::vector<OpenCall>& calls = thread_->calls;
  size_t kept = calls.size();
  while (kept > 0 && calls[kept - 1].machine_depth > machine_depth) --kept;
  if (kept == calls.size()) return false;
  const OpenCall& outermost = calls[kept];
  if (outermost.return_address != next.address && outermost.from != nullptr &&
      outermost.from->row == next.row)
    ++code_.hidden_edges[{outermost.from, next.address}];
  pop_to(kept);
  return true;
}

// Pops calls[index] and all above it. If it is an interruption, returns the interrupted block.
FlowBlock* CallTracker::pop_through(size_t index) {
  const OpenCall& call = thread_->calls[index];
  FlowBlock* const before = call.is_interruption ? call.from : nullptr;
  pop_to(index);
  return before;
}

std::optional<size_t> CallTracker::returning_to(uint64_t address, bool only_interruptions) const {
  const std::vector<OpenCall>& calls = thread_->calls;
  for (size_t i = calls.size(); i > 0 && calls.size() - i < kMostSearchedCalls; --i) {
    const OpenCall& call = calls[i - 1];
    if (call.is_interruption ? resumes_at(call.from, call.return_address, address)
                             : !only_interruptions && call.return_address == address) {
      return i - 1;
    }
  }
  return std::nullopt;
}

bool CallTracker::is_in_function() const {
  return !thread_->calls.empty() && !thread_->calls.back().is_interruption;
}

// Unwinds to an open call of `next`'s function, if any. A longjmp goes to where setjmp returned,
// and an exception goes to the innermost call that has not already propagated it.
bool CallTracker::unwind_to(const FlowBlock& next) {
  if (next.row >= open_counts_.size() || open_counts_[next.row] == 0) return false;
  const std::vector<OpenCall>& calls = thread_->calls;
  const auto is_target_frame = [&](size_t size) {
    return size > 0 && size <= calls.size() && !calls[size - 1].is_interruption &&
           calls[size - 1].row == next.row;
  };
  size_t size = next.depth_at_return;
  if (!is_target_frame(size)) {
    for (size = calls.size(); !is_target_frame(size);) --size;
    guesses_ += open_counts_[next.row] > 1 ? 1 : 0;
    if (open_counts_[next.row] > 1 && size < calls.size() &&
        functions_.rows[calls[size].row].function.name == "_Unwind_Resume") {
      for (--size; !is_target_frame(size);) --size;
    }
  }
  if (size < calls.size() && calls[size].from != nullptr && calls[size].from->row == next.row)
    ++code_.hidden_edges[{calls[size].from, next.address}];
  pop_to(size);
  return true;
}

void CallTracker::follow(FlowBlock& last, FlowBlock& next) {
  if (last.exit == BlockExit::kCall) return follow_call(last, next);
  if (last.exit == BlockExit::kReturn) return follow_return(last, next);
  if (last.exit == BlockExit::kSyscall && is_in_kernel(next.address) &&
      !is_in_kernel(last.address)) {
    interrupt(&last, last.end);
    return enter(Arrival::kSignal, &last, next);
  }
  follow_jump(last, next);
}

void CallTracker::follow_call(FlowBlock& last, FlowBlock& next) {
  // A call to the next instruction only fetches the program counter.
  if (next.address == last.end && next.row == last.row) return;
  if (thread_->last_moved_stack) pop_below(thread_->machine.depth() - 1, next);
  enter(Arrival::kCall, &last, next, last.end);
}

void CallTracker::follow_return(FlowBlock& last, FlowBlock& next) {
  const uint64_t expected = is_in_function() ? thread_->calls.back().return_address : 0;
  if (thread_->last_moved_stack) {
    if (!pop_below(thread_->machine.depth(), next) && is_in_function() &&
        thread_->calls.back().return_address == 0)
      pop();
  } else if (const std::optional<size_t> index = returning_to(next.address, false)) {
    // The exit of the interrupted block has not been followed yet.
    FlowBlock* const before = pop_through(*index);
    if (before != nullptr && before->exit != BlockExit::kSyscall) return follow(*before, next);
  } else if (is_in_function()) {
    pop();
  }
  if (is_in_function() && thread_->calls.back().row == next.row) {
    next.depth_at_return = thread_->calls.size();
  } else if (next.starts_function && is_in_function()) {
    replace(Arrival::kTailCall, &last, next);  // a retpoline jumps by returning
  } else {
    guesses_ += expected != 0 && expected != next.address ? 1 : 0;
    thread_->is_restoring = !thread_->calls.empty() && !is_in_function();
    if (next.starts_function || thread_->last_moved_stack || !unwind_to(next))
      enter(Arrival::kUnseen, nullptr, next);
  }
}

void CallTracker::follow_jump(FlowBlock& last, FlowBlock& next) {
  const bool has_unwound = thread_->last_moved_stack && pop_below(thread_->machine.depth(), next);
  if (!is_in_function()) return enter(Arrival::kUnseen, nullptr, next);
  if (thread_->calls.back().row == next.row) {
    if (last.is_indirect && !has_unwound) ++code_.hidden_edges[{&last, next.address}];
    return;
  }
  if (next.starts_function || (!next.code->function_offset && !has_unwound))
    return replace(Arrival::kTailCall, &last, next);
  if (last.is_indirect && !thread_->last_moved_stack && unwind_to(next)) return;
  replace(Arrival::kUnseen, nullptr, next);
}

FlowBlock* CallTracker::resume(FlowBlock& next) {
  Thread& thread = *thread_;
  FlowBlock* const last = std::exchange(thread.suspended, nullptr);
  if (thread.state == State::kInterrupted) {
    enter(Arrival::kSignal, nullptr, next);
    return nullptr;
  }
  if (thread.state == State::kAssigned) {
    enter(Arrival::kUnseen, nullptr, next, thread.expected);
    return nullptr;
  }
  if (thread.state == State::kPaused) {
    if (last != nullptr && resumes_at(last, thread.expected, next.address)) return last;
    const bool may_be_sigreturn = last != nullptr && last->exit == BlockExit::kSyscall;
    const bool is_sigreturn =
        may_be_sigreturn && std::exchange(thread.is_restoring, false) && is_in_function();
    if (const auto index = may_be_sigreturn ? returning_to(next.address, true) : std::nullopt) {
      if (FlowBlock* const before = pop_through(*index)) return before;
    } else if (next.starts_function && next.address != thread.expected && !thread.calls.empty()) {
      is_sigreturn ? pop() : interrupt(last, thread.expected);  // the next signal may come at once
      enter(Arrival::kSignal, nullptr, next);
      return nullptr;
    }
  }
  resynchronise(next);
  return nullptr;
}

// After a filtered or lost part of the trace, keeps as much of the stack as fits `next`.
void CallTracker::resynchronise(FlowBlock& next) {
  const bool has_jumped_out = std::exchange(thread_->has_jumped_out, false);
  if (next.starts_function) {
    return has_jumped_out && is_in_function() ? replace(Arrival::kUnseen, nullptr, next)
                                              : enter(Arrival::kUnseen, nullptr, next);
  }
  if (const std::optional<size_t> index = returning_to(next.address, false)) pop_to(*index);
  if (next.row >= open_counts_.size() || open_counts_[next.row] == 0)
    return enter(Arrival::kUnseen, nullptr, next);
  while (!is_in_function() || thread_->calls.back().row != next.row) pop();
}

void CallTracker::leave_trace(FlowBlock* last) {
  if (last == nullptr) return;
  if (last->exit == BlockExit::kCall) {
    push({FlowFunctions::kUnknown, static_cast<uint32_t>(thread_->machine.depth()), last->end, 0,
          last},
         Arrival::kCall, last, nullptr);
  } else if (last->exit != BlockExit::kReturn) {
    thread_->has_jumped_out = true;
  } else if (is_in_function()) {
    pop();
  }
}

void CallTracker::take_break(FlowBreak kind, uint64_t address) {
  Thread& thread = *thread_;
  FlowBlock* const last = std::exchange(thread.last, nullptr);
  const bool is_in_syscall = last != nullptr && last->exit == BlockExit::kSyscall;
  if (kind == FlowBreak::kInterrupt) {
    interrupt(last != nullptr ? last : std::exchange(thread.suspended, nullptr), address);
    thread.state = State::kInterrupted;
  } else if (kind == FlowBreak::kPause && last == nullptr) {
    return;  // the thread has not run since the last break
  } else if (kind == FlowBreak::kPause && (address != 0 || is_in_syscall)) {
    thread.state = State::kPaused;
    thread.suspended = last;
    thread.expected = address != 0 ? address : last->end;
  } else {
    if (kind != FlowBreak::kLost) leave_trace(last);
    thread.state = State::kUnsynced;
    thread.suspended = nullptr;
  }
}

void CallTracker::leave_counted_part() {
  take_break(FlowBreak::kLost, 0);
  pop_to(0);
}

void CallTracker::take_signal(const Event& event) {
  Thread& thread = *thread_;
  thread.machine.follow(event);
  if (event.kind == EventKind::kSignalEnter)
    return take_break(FlowBreak::kInterrupt, event.values[3]);
  size_t size = thread.calls.size();
  while (size > 0 && !thread.calls[size - 1].is_interruption) --size;
  thread.last = nullptr;
  thread.is_restoring = false;
  thread.state = size > 0 ? State::kPaused : State::kUnsynced;
  if (size == 0) return;
  thread.expected = thread.calls[size - 1].return_address;
  thread.suspended = pop_through(size - 1);
  // The flag describes the signal handler's last block, so restore it for the interrupted block.
  thread.last_moved_stack = thread.suspended != nullptr && thread.suspended->code->stack_pointer;
}

void CallTracker::assign(std::span<const Frame> frames) {
  Thread& thread = *thread_;
  if (thread.last != nullptr && std::ranges::equal(frames, thread.machine.frames())) return;
  take_break(FlowBreak::kLost, 0);
  pop_to(0);
  thread.machine.assign(frames);
  // A frame names its caller, so the innermost function is known only from the next block.
  uint64_t return_address = 0;
  for (uint32_t depth = 0; depth < frames.size(); ++depth) {
    const Frame& frame = frames[depth];
    if (frame.is_signal) {
      push({0, depth + 1, frame.return_address, 0, nullptr, true}, {}, nullptr, nullptr);
    } else {
      push({functions_.row_of(frame.caller), depth, return_address}, Arrival::kUnseen, nullptr,
           nullptr);
    }
    return_address = frame.is_signal ? 0 : frame.return_address;
  }
  thread.state = State::kAssigned;
  thread.expected = return_address;
}

void CallTracker::end() {
  if (listener_ != nullptr) listener_->end(*thread_);
  pop_to(0);
  thread_ = nullptr;
}

}  // namespace footfall
