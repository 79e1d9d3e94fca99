#pragma once

#include <map>

#include "memory/objects/call_tree.h"
#include "memory/objects/user_calls.h"
#include "model/call_stack.h"

namespace footfall {

// The call stack of each thread of one process image. A frame's note is its caller's call path.
class ThreadStacks {
 public:
  // After a fork, the first thread starts from the stack of the thread that forked.
  ThreadStacks(CallTree& tree, UserCalls& user_calls, const ThreadStacks* parent);

  CallStack& running() { return *running_; }

  // Returns whether the event has changed the running thread or its stack.
  bool follow(const Event& event, ThreadId thread);
  void set_stack(std::span<const Frame> frames);

 private:
  void find_callers(size_t known_depth);

  CallTree& tree_;
  UserCalls& user_calls_;
  std::map<ThreadId, CallStack> threads_;
  CallStack inherited_;  // what the first thread starts from
  CallStack* running_ = &inherited_;
};

}  // namespace footfall
