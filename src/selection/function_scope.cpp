#include "selection/function_scope.h"

#include <string_view>
#include <utility>

#include "model/runtime_code.h"

namespace footfall {

namespace {

bool has_in_name(const Function& function, std::string_view part) {
  return function.name.find(part) != std::string::npos;
}

// In a static program the runtime shares the program's module, and only the names that compilers
// give to the bodies of parallel regions tell the two apart.
bool is_programs_code(const Function& function, const Function& runtime) {
  return has_in_name(function, "._omp_fn.") || has_in_name(function, "omp_outlined") ||
         (function.module != runtime.module && !is_runtime_library(function.module));
}

}  // namespace

// LLVM's runtime has GCC's functions too, under longer names.
bool opens_parallel_region(const Function& function) {
  return function.name.starts_with("__kmpc_fork_") ||
         (has_in_name(function, "GOMP_parallel") && !has_in_name(function, "_start") &&
          !has_in_name(function, "_end"));
}

FunctionScope::FunctionScope(const Catalog& catalog, FunctionMatcher& functions,
                             const FunctionScope* parent)
    : catalog_(catalog), functions_(functions) {
  if (parent != nullptr) {
    inherited_ = *parent->running_;
    is_forked_from_started_thread_ = inherited_.is_working_for_counted;
    inherited_.origin = {is_forked_from_started_thread_};
  }
  inherited_.is_stale = true;
}

bool FunctionScope::has_outlived_function() const {
  return running_->origin.is_counted && !is_forked_from_started_thread_ &&
         std::ranges::none_of(threads_, [](const auto& one) { return one.second.in_scope(); });
}

void FunctionScope::follow(const Event& event) {
  if (event.kind == EventKind::kThreadSwitch) {
    running_id_ = static_cast<ThreadId>(event.values[0]);
    running_ = &threads_.try_emplace(running_id_, std::exchange(inherited_, {})).first->second;
    update_running();
  } else if (event.kind == EventKind::kThreadExit) {
    running_ = &inherited_;
    threads_.erase(running_id_);
  } else if (event.kind == EventKind::kThreadCreate) {
    unstarted_[event.values[0]] = origin_of_new_thread();
  } else if (event.kind == EventKind::kThreadStart) {
    if (const auto known = unstarted_.extract(event.values[0])) running_->origin = known.mapped();
    update_running();
  } else {
    running_->stack.follow(event);
    running_->leave_what_has_returned();
  }
}

void FunctionScope::set_stack(std::span<const Frame> frames) {
  Thread& thread = *running_;
  if (std::ranges::equal(frames, thread.stack.frames())) return;
  thread.stack.assign(frames);
  thread.scope_depth = kOutside;
  thread.regions.clear();
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    if (functions_.matches(frames[depth].caller))
      thread.scope_depth = std::min(thread.scope_depth, depth);
    if (opens_parallel_region(catalog_.function(frames[depth].caller)))
      thread.regions.push_back({depth, thread.counts()});
  }
}

// The runtime starts its workers before it calls the region's body.
FunctionScope::Origin FunctionScope::origin_of_new_thread() const {
  const Thread& creator = *running_;
  if (creator.regions.empty()) return {creator.counts()};
  const std::span<const Frame> calls = creator.stack.frames().subspan(creator.regions.back().depth);
  const bool is_worker = std::ranges::none_of(calls, [&](const Frame& frame) {
    return is_programs_code(catalog_.function(frame.caller), catalog_.function(calls[0].caller));
  });
  return is_worker ? Origin{false, running_id_, creator.regions.size() - 1}
                   : Origin{creator.counts()};
}

// The result holds until the next thread switch, because the leader cannot run before then.
void FunctionScope::update_running() {
  const Origin& origin = running_->origin;
  const auto leader = origin.leader ? threads_.find(*origin.leader) : threads_.end();
  running_->is_working_for_counted =
      origin.is_counted ||
      (leader != threads_.end() && origin.region < leader->second.regions.size() &&
       leader->second.regions[origin.region].is_counted);
}

}  // namespace footfall
