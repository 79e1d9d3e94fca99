#include "model/call_stack.h"

#include <algorithm>

namespace footfall {

StackEffect::StackEffect(const Block& block)
    : stack_pointer(block.stack_pointer.value_or(RecordedValue{})),
      return_address(block.address + block.code.size()),
      function(block.function),
      line(block.last_source_line),
      moves(block.stack_pointer.has_value()),
      calls(block.exit == BlockExit::kCall),
      returns(block.exit == BlockExit::kReturn) {}

void CallStack::assign(std::span<const Frame> frames) {
  frames_.assign(frames.begin(), frames.end());
  handlers_ = std::ranges::count(frames_, true, &Frame::is_signal);
}

size_t CallStack::innermost_handler() const {
  size_t index = frames_.size() - 1;
  while (!frames_[index].is_signal) --index;
  return index;
}

// A handler may end in siglongjmp, from a stack of its own.
void CallStack::leave_handlers(uint64_t stack_pointer) {
  for (; handlers_ > 0; --handlers_) {
    const size_t index = innermost_handler();
    const Frame& handler = frames_[index];
    if (handler.stack_floor <= stack_pointer && stack_pointer < handler.stack_pointer) return;
    frames_.resize(index);
  }
}

void CallStack::follow(const Event& event) {
  if (event.kind == EventKind::kSignalEnter && depth() < kMaxDepth) {
    frames_.push_back({.stack_pointer = event.values[2],
                       .return_address = event.values[3],
                       .is_signal = true,
                       .stack_floor = event.values[1]});
    ++handlers_;
  } else if (event.kind == EventKind::kSignalReturn && handlers_ > 0) {
    frames_.resize(innermost_handler());
    --handlers_;
  }
}

}  // namespace footfall
