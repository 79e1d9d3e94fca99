#include "base/crew.h"

#include <algorithm>
#include <system_error>

namespace footfall {

namespace {

// Items beyond these would only push each other out of the processors' caches.
size_t depth_for(size_t threads) {
  return threads == 1 ? 1 : std::min(8 + 2 * threads, Crew::Line::kMaxDepth);
}

// Threads should switch seldom, so a sleeping one is left until there are several items.
constexpr uint64_t kBacklogToWake = 3;

}  // namespace

struct Crew::Tasks {
  const std::function<void(size_t)>& run;
  size_t count = 0;
  size_t started = 0;
  size_t running = 0;
  std::exception_ptr failure{};

  bool has_more() const { return started < count && !failure; }
};

Crew::Crew(uint32_t threads) : size_(std::clamp(threads, 1U, kMaxThreads)) {}

Crew::~Crew() {
  {
    const Lock lock(mutex_);
    is_ending_ = true;
  }
  more_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::call_thread() {
  if (sleepers_ > 0) return more_work_.notify_one();
  if (threads_.size() + 1 >= size_) return;
  try {
    threads_.emplace_back(&Crew::serve, this);
  } catch (const std::system_error&) {
    return;  // the threads that there are will get to it
  }
}

bool Crew::take_task(Lock& lock) {
  if (tasks_ == nullptr || !tasks_->has_more()) return false;
  Tasks& tasks = *tasks_;
  const size_t number = tasks.started++;
  ++tasks.running;
  leaders_ = tasks.has_more() ? size_ : tasks.running;
  if (tasks.has_more()) call_thread();
  lock.unlock();
  std::exception_ptr failure;
  try {
    tasks.run(number);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (!tasks.failure) tasks.failure = failure;
  --tasks.running;
  if (!tasks.has_more()) leaders_ = std::max<uint32_t>(tasks.running, 1);
  if (tasks.running == 0) more_work_.notify_all();
  return true;
}

bool Crew::take_any(Lock& lock) {
  if (take_task(lock) ||
      std::ranges::any_of(lines_, [&](Line* line) { return line->take_step(lock, false); }))
    return true;
  if (errands_.empty()) return false;
  // Its owner is about to get to the oldest, and would have to wait for it.
  Errand& errand = *errands_.back();
  errands_.pop_back();
  errand.is_running_ = true;
  lock.unlock();
  errand.work_();
  lock.lock();
  errand.is_running_ = false;
  errand.ended_.notify_one();
  return true;
}

void Crew::serve() {
  for (Lock lock(mutex_); !is_ending_;) {
    if (take_any(lock)) continue;
    ++sleepers_;
    more_work_.wait(lock);
    --sleepers_;
  }
}

void Crew::for_each(size_t count, const std::function<void(size_t)>& task) {
  Tasks tasks{task, count};
  Lock lock(mutex_);
  tasks_ = &tasks;
  while (tasks.has_more() || tasks.running > 0) {
    if (take_any(lock)) continue;
    ++sleepers_;
    more_work_.wait(lock);
    --sleepers_;
  }
  tasks_ = nullptr;
  if (tasks.failure) std::rethrow_exception(tasks.failure);
}

Crew::Line::Line(Crew& crew, std::vector<Stage> stages)
    : crew_(crew),
      stages_(std::move(stages)),
      slots_(depth_for(crew.size())),
      passed_(stages_.size()) {
  const Lock lock(crew_.mutex_);
  crew_.lines_.push_back(this);
}

Crew::Line::~Line() {
  Lock lock(crew_.mutex_);
  std::erase(crew_.lines_, this);
  awaited_ = 0;
  progress_.wait(lock, [this] { return busy_ == 0; });
}

bool Crew::Line::is_ready(uint64_t item) const {
  const Slot& slot = slots_[item % depth()];
  return !slot.is_busy && slot.stage < stages_.size() &&
         (!stages_[slot.stage].is_ordered || passed_[slot.stage] == item);
}

// The filler takes the newest item, which is still in its cache, and the others the oldest.
bool Crew::Line::take_step(Lock& lock, bool is_filler) {
  uint64_t item = 0;
  size_t ready = 0;
  for (uint64_t other = finished_; other < submitted_ && !failure_; ++other) {
    if (is_ready(other) && (ready++ == 0 || is_filler)) item = other;
  }
  if (ready == 0) return false;
  if (ready > 1) crew_.call_thread();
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
void Crew::Line::help_until(Lock& lock, uint64_t wanted_backlog, uint64_t borne_backlog) {
  while (submitted_ - finished_ > wanted_backlog && !failure_) {
    if (take_step(lock, true)) continue;
    if (submitted_ - finished_ <= borne_backlog) break;
    awaited_ = submitted_ - wanted_backlog;
    progress_.wait(lock);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::Line::submit() {
  if (!crew_.has_spare_thread() && finished_ == submitted_) return process_here();
  Lock lock(crew_.mutex_);
  slots_[submitted_++ % depth()] = {};
  if (submitted_ - finished_ >= kBacklogToWake) crew_.call_thread();
  help_until(lock, depth() / 2, depth() - 1);
}

void Crew::Line::drain() {
  Lock lock(crew_.mutex_);
  help_until(lock, 0, 0);
}

void Crew::Line::process_here() {
  for (const Stage& stage : stages_) stage.work(slot_to_fill());
}

void Crew::Errand::offer() {
  if (!crew_.has_spare_thread()) return;
  const Lock lock(crew_.mutex_);
  crew_.errands_.push_back(this);
  crew_.call_thread();
}

void Crew::Errand::withdraw() {
  Lock lock(crew_.mutex_);
  std::erase(crew_.errands_, this);
  ended_.wait(lock, [this] { return !is_running_; });
}

}  // namespace footfall
