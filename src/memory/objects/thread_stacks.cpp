#include "memory/objects/thread_stacks.h"

#include <utility>

namespace footfall {

ThreadStacks::ThreadStacks(CallTree& tree, const ThreadStacks* parent) : tree_(tree) {
  if (parent != nullptr) inherited_ = *parent->running_;
}

void ThreadStacks::find_callers(size_t known_depth) {
  const std::span<const Frame> frames = running_->frames();
  for (size_t depth = known_depth; depth < frames.size(); ++depth) {
    const PathId above = running_->note_at(depth);
    running_->note_at(depth + 1) =
        frames[depth].is_signal ? above : tree_.child(above, frames[depth].caller);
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
