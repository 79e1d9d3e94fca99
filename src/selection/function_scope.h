// Which threads of one process image are working for the functions of --only-function.
//
// A thread's accesses count while a wanted function is on its stack. A thread that is started by
// counted code counts for all its life, so that no count depends on how the threads were scheduled.
// OpenMP's workers are different, since they serve one parallel region after another: a worker
// counts while the thread that started it is in a region that counted code has opened.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/call_stack.h"
#include "selection/function_matcher.h"

namespace footfall {

// Whether `function` is the OpenMP runtime's entry point that runs a whole parallel region.
bool opens_parallel_region(const Function& function);

class FunctionScope {
 public:
  static constexpr size_t kOutside = SIZE_MAX;

  // How a thread is tied to the one that started it.
  struct Origin {
    bool is_counted = false;
    std::optional<ThreadId> leader{};  // for an OpenMP worker
    size_t region = 0;                 // how many regions of the leader lie around the worker's
  };

  struct Thread {
    struct Region {
      size_t depth = 0;  // of the stack, when it was opened
      bool is_counted = false;
    };

    CallStack stack;
    size_t scope_depth = kOutside;  // the stack's depth when a wanted function began to run
    std::vector<Region> regions;    // the parallel regions that it is in, outermost first
    Origin origin;
    bool is_working_for_counted = false;  // by its origin; set whenever it starts to run
    bool is_stale = false;                // the next sink has missed some of its calls

    bool in_scope() const { return scope_depth != kOutside; }
    bool counts() const { return in_scope() || is_working_for_counted; }
    void enter_scope() { scope_depth = std::min(scope_depth, stack.depth()); }
    void enter_region() {
      if (regions.empty() || regions.back().depth < stack.depth())
        regions.push_back({stack.depth(), counts()});
    }
    // Call this after the stack has changed.
    void leave_what_has_returned() {
      if (stack.depth() < scope_depth) scope_depth = kOutside;
      while (!regions.empty() && stack.depth() < regions.back().depth) regions.pop_back();
    }
  };

  // After a fork, the first thread goes on from the running thread of `parent`.
  FunctionScope(const Catalog& catalog, FunctionMatcher& functions, const FunctionScope* parent);
  FunctionScope(const FunctionScope&) = delete;
  FunctionScope& operator=(const FunctionScope&) = delete;

  Thread& running() { return *running_; }
  ThreadId running_id() const { return running_id_; }

  // Whether the running thread counts only because of a call that has already returned.
  bool has_outlived_function() const;

  // Tracks thread and signal events, and ignores the others.
  void follow(const Event& event);
  void set_stack(std::span<const Frame> frames);

 private:
  Origin origin_of_new_thread() const;
  void update_running();

  const Catalog& catalog_;
  FunctionMatcher& functions_;
  std::map<ThreadId, Thread> threads_;
  std::map<uint64_t, Origin> unstarted_;  // by their number in the image
  Thread inherited_;                      // what the first thread starts from, after a fork
  Thread* running_ = &inherited_;
  ThreadId running_id_ = 0;
  bool is_forked_from_started_thread_ = false;
};

}  // namespace footfall
