#include "model/call_stack.h"

#include <algorithm>

namespace footfall {

StackEffect::StackEffect(BlockId id, const Block& block)
    : call{.return_address = block.address + block.code.size(),
           .caller = block.function,
           .line = block.last_source_line},
      offset(block.stack_pointer.value_or(RecordedValue{}).offset),
      word(block.stack_pointer.value_or(RecordedValue{}).word),
      moves(block.stack_pointer.has_value()),
      calls(moves && block.exit == BlockExit::kCall),
      returns(moves && block.exit == BlockExit::kReturn) {
  if (word == 0) offset -= record_header(id, block.record_words);
}

void CallStack::update_plain_depth() {
  plain_depth_ = handlers_ > 0 ? 0 : std::min(frames_.size() - 1, kMaxDepth);
}

void CallStack::assign(std::span<const Frame> frames) {
  frames_.resize(std::max(frames_.size(), frames.size() + 1));
  std::ranges::copy(frames, frames_.begin() + 1);
  depth_ = frames.size();
  handlers_ = std::ranges::count(frames, true, &Frame::is_signal);
  update_plain_depth();
}

void CallStack::push(const Frame& frame) {
  if (depth_ >= kMaxDepth) return;
  if (++depth_ + 1 >= frames_.size()) frames_.resize(2 * depth_ + 16);
  frames_[depth_] = frame;
  handlers_ += frame.is_signal ? 1 : 0;
}

void CallStack::follow_slowly(const StackEffect& effect, uint64_t stack_pointer, uint32_t note) {
  if (!effect.moves) return;
  leave_handlers(stack_pointer);
  const uint64_t before = stack_pointer + (effect.calls ? 1 : 0);
  while (frames_[depth_].stack_pointer < before && !frames_[depth_].is_signal) --depth_;
  Frame call = effect.call;
  call.stack_pointer = stack_pointer;
  call.note = note;
  if (call.user_call == 0) call.user_call = frames_[depth_].user_call;
  if (effect.calls) push(call);
  update_plain_depth();
}

size_t CallStack::innermost_handler() const {
  size_t index = depth_;
  while (!frames_[index].is_signal) --index;
  return index;
}

// A handler may end in siglongjmp, from a stack of its own.
void CallStack::leave_handlers(uint64_t stack_pointer) {
  for (; handlers_ > 0; --handlers_) {
    const size_t index = innermost_handler();
    const Frame& handler = frames_[index];
    if (handler.stack_floor <= stack_pointer && stack_pointer < handler.stack_pointer) return;
    depth_ = index - 1;
  }
}

void CallStack::follow(const Event& event) {
  if (event.kind == EventKind::kSignalEnter) {
    push({.stack_pointer = event.values[2],
          .return_address = event.values[3],
          .is_signal = true,
          .stack_floor = event.values[1]});
  } else if (event.kind == EventKind::kSignalReturn && handlers_ > 0) {
    depth_ = innermost_handler() - 1;
    --handlers_;
  }
  update_plain_depth();
}

}  // namespace footfall
