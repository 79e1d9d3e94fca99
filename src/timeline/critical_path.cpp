#include "timeline/critical_path.h"

#include <utility>

namespace footfall {

namespace {

constexpr size_t kMostUnsummedNodes = 256;

}  // namespace

// A long list is freed in a loop, since recursion could overflow the stack.
CriticalPaths::Node::~Node() {
  while (earlier && earlier.use_count() == 1) earlier = std::exchange(earlier->earlier, nullptr);
}

CriticalPaths::Thread& CriticalPaths::thread_of(uint32_t thread) {
  if (thread >= threads_.size()) threads_.resize(thread + size_t{1});
  return threads_[thread];
}

// On a whole machine, the kernel's own threads wake a program's, and their past is unrelated to it.
bool CriticalPaths::can_follow(uint32_t waker, uint32_t thread) const {
  if (waker >= threads_.size() || !threads_[waker].is_followed || waker == thread) return false;
  const std::vector<TimelineThread>& rows = builder_.report.threads;
  return builder_.is_one_program() || (rows[waker].pid && rows[waker].pid == rows[thread].pid);
}

void CriticalPaths::add_to(Path& path, const Node& node, int64_t since) {
  if (node.sum) {
    for (const auto& [step, time] : node.sum->steps) path.steps[step] += time;
    for (const auto& [step, time] : node.sum->asides) path.asides[step] += time;
  } else {
    (node.is_aside ? path.asides : path.steps)[node.step] += node.end - std::max(node.start, since);
  }
}

void CriticalPaths::append(Tip& tip, Step step, int64_t start, int64_t end, bool is_aside) {
  // Nobody asks for the path of a whole machine.
  if (!builder_.is_one_program() && region_starts_.empty()) return;
  if (end <= start || builder_.length(start, end) == 0) return;
  const auto node = std::make_shared<Node>();
  node->earlier = std::move(tip.node);
  node->start = builder_.clipped(start);
  node->end = builder_.clipped(end);
  node->step = step;
  node->is_aside = is_aside;
  tip.node = node;
  if (++tip.unsummed > 2 * (kMostUnsummedNodes + region_starts_.size())) sum_old_nodes(tip);
}

void CriticalPaths::sum_old_nodes(Tip& tip) const {
  tip.unsummed = 0;
  const std::shared_ptr<Node> old = std::exchange(tip.node, nullptr);
  Node* last = nullptr;
  for (const Node* node = old.get(); node != nullptr; node = node->earlier.get()) {
    const auto next_start = region_starts_.upper_bound(node->start);
    const auto is_cut_before = [&](int64_t end) {
      return next_start != region_starts_.end() && *next_start < end;
    };
    const bool stays_single = !node->sum && is_cut_before(node->end);
    if (stays_single || last == nullptr || !last->sum || is_cut_before(last->end)) {
      std::shared_ptr<Node>& place = last != nullptr ? last->earlier : tip.node;
      place = std::make_shared<Node>();
      last = place.get();
      last->start = node->start;
      last->end = node->end;
      last->step = node->step;
      last->is_aside = node->is_aside;
      if (stays_single) continue;
      last->sum = std::make_unique<Path>();
    }
    last->start = std::min(last->start, node->start);
    add_to(*last->sum, *node, INT64_MIN);
  }
}

void CriticalPaths::extend(uint32_t thread, ThreadState state, int64_t time) {
  Thread& one = threads_[thread];
  const uint32_t name = state == ThreadState::kUnknown ? 0 : builder_.name_of(thread);
  append(one.tip, {state, name}, std::exchange(one.since, time), time);
}

// Copies the waker's steps during a wait, if the waker had a longer pause before the wait began.
bool CriticalPaths::borrow_wait(Tip& tip, const Thread& waker, int64_t start, int64_t end) {
  if (waker.pause_ns <= end - start || waker.pause_end > start) return false;
  std::vector<const Node*> nodes;
  for (const Node* node = waker.tip.node.get(); node != nullptr && node->end > start;
       node = node->earlier.get()) {
    if (node->sum) return false;
    nodes.push_back(node);
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node)
    append(tip, (*node)->step, std::max((*node)->start, start), (*node)->end, (*node)->is_aside);
  return true;
}

void CriticalPaths::follow(const Scheduler::Change& change) {
  Thread& one = thread_of(change.thread);
  one.is_followed = true;
  one.state = change.to;
  one.has_wakers_path = can_follow(change.waker, change.thread);
  if (one.has_wakers_path) {
    Thread& waker = threads_[change.waker];
    extend(change.waker, waker.state == ThreadState::kRunning ? waker.state : ThreadState::kUnknown,
           change.time);
    if (change.from != ThreadState::kBlocked ||
        !borrow_wait(one.tip, waker, change.since, change.time)) {
      // Summing before sharing spares each of many woken threads the same work.
      if (waker.tip.unsummed > kMostUnsummedNodes + region_starts_.size()) sum_old_nodes(waker.tip);
      one.tip = waker.tip;
      one.pause_ns = 0;
    }
    one.since = change.time;
  } else if (change.from == ThreadState::kBlocked) {
    one.since = change.time;
  } else {
    extend(change.thread, change.from, change.time);
  }
  if (change.from == ThreadState::kRunning) latest_ = one.tip.node;
}

void CriticalPaths::add_wait(const Scheduler::EndedWait& wait, uint32_t cell, bool is_for_lock) {
  Thread& one = thread_of(wait.thread);
  const Step step{ThreadState::kBlocked, 0, cell};
  if (!one.has_wakers_path) {
    if (wait.end - wait.start > one.pause_ns) {
      one.pause_ns = wait.end - wait.start;
      one.pause_end = wait.end;
    }
    return append(one.tip, step, wait.start, wait.end);
  }
  if (!is_for_lock) return;
  const int64_t start = std::max(wait.start, std::exchange(one.tip.lock_waits_until, wait.end));
  append(one.tip, step, start, wait.end, true);
}

void CriticalPaths::add_sample(uint32_t thread, uint32_t stack, int64_t time, uint64_t period_ns) {
  append(thread_of(thread).tip, {ThreadState::kRunning, builder_.name_of(thread), stack},
         time - static_cast<int64_t>(period_ns), time, true);
}

void CriticalPaths::end_thread(uint32_t thread) { thread_of(thread).tip = {}; }

void CriticalPaths::end_region(uint32_t thread, int64_t start, int64_t end, Path* path) {
  start = builder_.clipped(start);
  region_starts_.erase(region_starts_.find(start));
  if (path == nullptr) return;
  const Thread& one = thread_of(thread);
  uint64_t unknown = builder_.length(start, end);
  if (one.state == ThreadState::kRunning && one.since < end) {
    const uint64_t running = builder_.length(std::max(one.since, start), end);
    path->steps[{one.state, builder_.name_of(thread)}] += running;
    unknown -= running;
  }
  for (const Node* node = one.tip.node.get(); node != nullptr && node->end > start;
       node = node->earlier.get()) {
    add_to(*path, *node, start);
    uint64_t known = node->is_aside || node->sum ? 0 : node->end - std::max(node->start, start);
    if (node->sum) {
      for (const auto& [step, time] : node->sum->steps) known += time;
    }
    unknown -= std::min(unknown, known);
  }
  if (unknown > 0) path->steps[{}] += unknown;
}

CriticalPaths::Path CriticalPaths::of_run() const {
  Path path;
  for (const Node* node = latest_.get(); node != nullptr; node = node->earlier.get())
    add_to(path, *node, INT64_MIN);
  return path;
}

}  // namespace footfall
