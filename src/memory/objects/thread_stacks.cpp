#include "memory/objects/thread_stacks.h"

#include <utility>

namespace footfall {

ThreadStacks::ThreadStacks(CallTree& tree, UserCalls& user_calls, const ThreadStacks* parent)
    : tree_(tree), user_calls_(user_calls) {
  if (parent != nullptr) inherited_ = *parent->running_;
}

void ThreadStacks::find_callers(size_t known_depth) {
  for (size_t depth = known_depth; depth < running_->depth(); ++depth) {
    const Frame& outer = running_->at(depth);
    Frame& frame = running_->at(depth + 1);
    frame.note = frame.is_signal ? outer.note : tree_.child(outer.note, frame.caller);
    const uint32_t own = user_calls_.number_of(frame);
    frame.user_call = own != 0 || frame.is_signal ? own : outer.user_call;
  }
}

bool ThreadStacks::follow(const Event& event, ThreadId thread) {
  if (event.kind == EventKind::kThreadSwitch) {
    const auto [found, is_new] = threads_.try_emplace(thread);
    running_ = &found->second;
    if (is_new) *running_ = std::exchange(inherited_, {});
  } else if (event.kind == EventKind::kThreadExit) {
    threads_.erase(thread);
    running_ = &inherited_;
  } else if (event.kind == EventKind::kSignalEnter || event.kind == EventKind::kSignalReturn) {
    const size_t depth = running_->depth();
    running_->follow(event);
    find_callers(depth);
  } else {
    return false;
  }
  return true;
}

void ThreadStacks::set_stack(std::span<const Frame> frames) {
  running_->assign(frames);
  find_callers(0);
}

}  // namespace footfall
