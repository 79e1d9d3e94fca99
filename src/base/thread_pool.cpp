#include "base/thread_pool.h"

#include <algorithm>
#include <system_error>

namespace footfall {

namespace {

// Items beyond these would only push each other out of the processors' caches.
size_t depth_for(size_t threads) {
  return threads == 1 ? 1 : std::min(20 + 2 * threads, ThreadPool::Pipeline::kMaxDepth);
}

// Threads should switch seldom, so a sleeping one is left until there are several items.
constexpr uint64_t kBacklogToWake = 3;

}  // namespace

struct ThreadPool::Loop {
  const std::function<void(size_t)>& run;
  size_t count = 0;
  size_t started = 0;
  size_t running = 0;
  std::exception_ptr failure{};

  bool has_more() const { return started < count && !failure; }
};

ThreadPool::ThreadPool(uint32_t threads) : size_(std::clamp(threads, 1U, kMaxThreads)) {}

ThreadPool::~ThreadPool() {
  {
    const Lock lock(mutex_);
    is_ending_ = true;
  }
  more_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::wake_worker() {
  if (sleepers_ > 0) return more_work_.notify_one();
  if (threads_.size() + 1 >= size_) return;
  try {
    threads_.emplace_back(&ThreadPool::work, this);
  } catch (const std::system_error&) {
    return;  // the threads that there are will get to it
  }
}

bool ThreadPool::run_iteration(Lock& lock) {
  if (loop_ == nullptr || !loop_->has_more()) return false;
  Loop& loop = *loop_;
  const size_t number = loop.started++;
  ++loop.running;
  occupied_ = loop.has_more() ? size_ : loop.running;
  if (loop.has_more()) wake_worker();
  lock.unlock();
  std::exception_ptr failure;
  try {
    loop.run(number);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (!loop.failure) loop.failure = failure;
  --loop.running;
  if (!loop.has_more()) occupied_ = std::max<uint32_t>(loop.running, 1);
  if (loop.running == 0) more_work_.notify_all();
  return true;
}

bool ThreadPool::take_any(Lock& lock) {
  if (run_iteration(lock) || std::ranges::any_of(pipelines_, [&](Pipeline* pipeline) {
        return pipeline->take_step(lock, false);
      }))
    return true;
  if (tasks_.empty()) return false;
  // Its owner is about to get to the oldest, and would have to wait for it.
  Task& task = *tasks_.back();
  tasks_.pop_back();
  task.is_running_ = true;
  lock.unlock();
  task.work_();
  lock.lock();
  task.is_running_ = false;
  task.ended_.notify_one();
  return true;
}

void ThreadPool::work() {
  for (Lock lock(mutex_); !is_ending_;) {
    if (take_any(lock)) continue;
    ++sleepers_;
    more_work_.wait(lock);
    --sleepers_;
  }
}

void ThreadPool::for_each(size_t count, const std::function<void(size_t)>& body) {
  Loop loop{body, count};
  Lock lock(mutex_);
  loop_ = &loop;
  while (loop.has_more() || loop.running > 0) {
    if (take_any(lock)) continue;
    ++sleepers_;
    more_work_.wait(lock);
    --sleepers_;
  }
  loop_ = nullptr;
  if (loop.failure) std::rethrow_exception(loop.failure);
}

ThreadPool::Pipeline::Pipeline(ThreadPool& pool, std::vector<Stage> stages)
    : Pipeline(pool, std::move(stages), depth_for(pool.size()), false) {}

ThreadPool::Pipeline::Pipeline(ThreadPool& pool, Stage blocking_stage, size_t depth)
    : Pipeline(pool, {std::move(blocking_stage)}, depth, true) {}

ThreadPool::Pipeline::Pipeline(ThreadPool& pool, std::vector<Stage> stages, size_t depth,
                               bool may_block)
    : pool_(pool),
      stages_(std::move(stages)),
      may_block_(may_block),
      slots_(depth),
      passed_(stages_.size()) {
  const Lock lock(pool_.mutex_);
  pool_.pipelines_.push_back(this);
}

ThreadPool::Pipeline::~Pipeline() {
  Lock lock(pool_.mutex_);
  std::erase(pool_.pipelines_, this);
  awaited_ = 0;
  progress_.wait(lock, [this] { return busy_ == 0; });
}

bool ThreadPool::Pipeline::is_ready(uint64_t item) const {
  const Slot& slot = slots_[item % depth()];
  return !slot.is_busy && slot.stage < stages_.size() &&
         (!stages_[slot.stage].is_ordered || passed_[slot.stage] == item);
}

// A stage's tables should stay in one processor's cache. So the workers take the earliest stage
// that is ready, and the producer the latest.
bool ThreadPool::Pipeline::take_step(Lock& lock, bool is_producer) {
  uint64_t item = 0;
  size_t ready = 0;
  for (uint64_t other = finished_; other < submitted_ && !failure_; ++other) {
    if (!is_ready(other)) continue;
    if (ready++ == 0 ||
        (!is_producer && slots_[other % depth()].stage < slots_[item % depth()].stage))
      item = other;
  }
  if (ready == 0) return false;
  if (ready > 1) pool_.wake_worker();
  Slot& slot = slots_[item % depth()];
  slot.is_busy = true;
  ++busy_;
  lock.unlock();
  try {
    stages_[slot.stage].work(item % depth());
    lock.lock();
    ++passed_[slot.stage++];
  } catch (...) {
    lock.lock();
    failure_ = std::current_exception();
  }
  slot.is_busy = false;
  --busy_;
  while (finished_ < submitted_ && slots_[finished_ % depth()].stage == stages_.size()) ++finished_;
  if (finished_ >= awaited_ || failure_) progress_.notify_one();
  return true;
}

// Works until the backlog is as small as wanted. Where all the work is in other hands, it sleeps
// only if the backlog cannot be borne.
void ThreadPool::Pipeline::help_until(Lock& lock, uint64_t wanted_backlog, uint64_t borne_backlog) {
  while (submitted_ - finished_ > wanted_backlog && !failure_) {
    if ((!may_block_ || pool_.threads_.empty()) && take_step(lock, true)) continue;
    if (submitted_ - finished_ <= borne_backlog) break;
    if (may_block_) pool_.wake_worker();
    awaited_ = submitted_ - wanted_backlog;
    progress_.wait(lock);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void ThreadPool::Pipeline::submit() {
  if (!pool_.has_spare_thread() && finished_ == submitted_) return process_here();
  Lock lock(pool_.mutex_);
  slots_[submitted_++ % depth()] = {};
  if (submitted_ - finished_ >= (may_block_ ? depth() / 4 : kBacklogToWake)) pool_.wake_worker();
  help_until(lock, depth() * 5 / 8, depth() - 1);
}

void ThreadPool::Pipeline::drain() {
  Lock lock(pool_.mutex_);
  help_until(lock, 0, 0);
}

void ThreadPool::Pipeline::process_here() {
  for (const Stage& stage : stages_) stage.work(slot_to_fill());
}

bool ThreadPool::Task::offer() {
  if (!pool_.has_spare_thread()) return false;
  const Lock lock(pool_.mutex_);
  pool_.tasks_.push_back(this);
  pool_.wake_worker();
  return !pool_.threads_.empty();
}

void ThreadPool::Task::withdraw() {
  Lock lock(pool_.mutex_);
  std::erase(pool_.tasks_, this);
  ended_.wait(lock, [this] { return !is_running_; });
}

}  // namespace footfall
