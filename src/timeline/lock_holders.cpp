#include "timeline/lock_holders.h"

#include <utility>

namespace footfall {

namespace {

constexpr size_t kMostPastSteps = 256;
constexpr size_t kMostEndedThreads = 64;
constexpr size_t kMostKnownLocks = 1 << 16;

}  // namespace

LockHolders::Thread& LockHolders::thread_of(uint32_t thread) {
  if (thread >= threads_.size()) threads_.resize(thread + size_t{1});
  if (!threads_[thread]) threads_[thread] = std::make_unique<Thread>();
  return *threads_[thread];
}

// Locks that are known only by the names in a stack have no address, and count as one a process.
LockHolders::Lock& LockHolders::lock_of(uint32_t waiter, uint64_t mutex) {
  if (locks_.size() == kMostKnownLocks) locks_.clear();
  return locks_[{builder_.report.threads[waiter].pid.value_or(0), mutex}];
}

void LockHolders::remember(uint32_t thread, const Past& past) {
  std::deque<Past>& all = thread_of(thread).past;
  if (all.size() == kMostPastSteps) all.pop_front();
  all.push_back(past);
}

void LockHolders::follow(const Scheduler::Change& change) {
  if (change.from == ThreadState::kRunning || change.from == ThreadState::kRunnable)
    remember(change.thread, {{change.from}, change.since, change.time});
  thread_of(change.thread).running_since =
      change.to == ThreadState::kRunning ? std::optional(change.time) : std::nullopt;
}

// A thread that waits for a lock has mostly not got the contended one yet.
void LockHolders::add_wait(const Scheduler::EndedWait& wait, uint32_t cell, WaitReason reason) {
  if (reason == WaitReason::kLock) {
    thread_of(wait.thread).acquired = wait.end;
  } else {
    remember(wait.thread, {{ThreadState::kBlocked, 0, cell}, wait.start, wait.end});
  }
}

void LockHolders::add_sample(uint32_t thread, uint32_t stack, int64_t time, uint64_t period_ns) {
  if (stack != 0 && period_ns > 0)
    remember(thread,
             {{ThreadState::kRunning, 0, stack}, time - static_cast<int64_t>(period_ns), time});
}

void LockHolders::note_owner(uint32_t waiter, uint64_t mutex, uint32_t owner, int64_t time) {
  Lock& lock = lock_of(waiter, mutex);
  lock.owner = owner;
  lock.owner_seen = time;
}

// A thread may end before the waiter that it woke has run, so the past of the last few is kept.
void LockHolders::end_thread(uint32_t thread) {
  ended_.push_back(thread);
  if (ended_.size() <= kMostEndedThreads) return;
  if (ended_.front() < threads_.size()) threads_[ended_.front()].reset();
  ended_.pop_front();
}

void LockHolders::credit(const Scheduler::EndedWait& wait, StepTimes& steps) {
  Lock& lock = lock_of(wait.thread, wait.mutex);
  int64_t start =
      std::max(wait.start, std::exchange(lock.released, std::max(lock.released, wait.end)));
  const uint32_t holder = wait.cause.waker != 0      ? wait.waker
                          : lock.owner_seen >= start ? lock.owner
                                                     : kNoRow;
  if (holder == kNoRow || holder == wait.thread) return;
  const Thread& one = thread_of(holder);
  start = std::max(start, one.acquired);
  const auto add = [&](Step step, int64_t from, int64_t to) {
    from = std::max(from, start);
    to = std::min(to, wait.end);
    if (from < to) steps[step] += builder_.length(from, to);
  };
  if (one.running_since) add({ThreadState::kRunning}, *one.running_since, wait.end);
  for (auto past = one.past.rbegin(); past != one.past.rend() && past->end > start; ++past) {
    const bool is_sample = past->step.state == ThreadState::kRunning && past->step.what != 0;
    if (!is_sample) add(past->step, past->start, past->end);
    if (is_sample && past->end <= wait.end && builder_.holds(past->end))
      steps[past->step] += past->end - past->start;
  }
}

void LockHolders::split_running(std::vector<Activity>& activities) {
  uint64_t exact = 0;
  uint64_t sampled = 0;
  for (const Activity& one : activities) {
    if (one.state == ThreadState::kRunning) (one.stack != 0 ? sampled : exact) += one.ns;
  }
  if (sampled == 0) return;
  const double scale = static_cast<double>(exact) / static_cast<double>(sampled);
  for (Activity& one : activities) {
    if (one.state == ThreadState::kRunning)
      one.ns = one.stack != 0 ? static_cast<uint64_t>(static_cast<double>(one.ns) * scale) : 0;
  }
  std::erase_if(activities, [](const Activity& one) { return one.ns == 0; });
  std::ranges::stable_sort(activities, std::greater<>(), &Activity::ns);
}

}  // namespace footfall
