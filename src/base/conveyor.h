#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace footfall {

// Takes each item that one thread fills to a thread of its own, in order: for work that may block,
// which a Crew should not be given. The items live in a fixed ring and are reused, so a slow
// consumer holds the producer back. Only the producer's thread may call the methods.
template <class Item>
class Conveyor {
 public:
  using Consume = std::function<void(Item&)>;

  Conveyor(size_t depth, Consume consume) : items_(depth), consume_(std::move(consume)) {}
  ~Conveyor() { stop(); }

  // The item to fill. It still holds what it held a lap ago.
  Item& current() { return items_[submitted_ % items_.size()]; }

  // Rethrows what the consumer has thrown. Threads should switch seldom, so a consumer that has
  // caught up sleeps until there are several items, and a producer until half the ring is free.
  void submit() {
    std::unique_lock lock(mutex_);
    if (++submitted_ % std::max<size_t>(items_.size() / 4, 1) == 0) more_.notify_one();
    if (backlog() == items_.size()) room_.wait(lock, [&] { return has_room() || failure_; });
    if (failure_) std::rethrow_exception(failure_);
  }

  bool would_wait() {
    const std::lock_guard lock(mutex_);
    return backlog() + 1 == items_.size() && !failure_;
  }

  // Waits until every submitted item has been consumed.
  void finish() {
    stop();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  uint64_t backlog() const { return submitted_ - consumed_; }
  bool has_room() const { return backlog() <= items_.size() / 2; }

  void work() {
    for (std::unique_lock lock(mutex_); !failure_;) {
      more_.wait(lock, [&] { return backlog() > 0 || stopping_; });
      if (backlog() == 0) return;
      lock.unlock();
      try {
        consume_(items_[consumed_ % items_.size()]);
        lock.lock();
        ++consumed_;
      } catch (...) {
        lock.lock();
        failure_ = std::current_exception();
      }
      if (has_room() || failure_) room_.notify_one();
    }
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    more_.notify_one();
    if (worker_.joinable()) worker_.join();
  }

  std::vector<Item> items_;
  Consume consume_;
  std::mutex mutex_;  // guards the next four
  uint64_t submitted_ = 0;
  uint64_t consumed_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::condition_variable more_;
  std::condition_variable room_;
  std::thread worker_{[this] { work(); }};
};

}  // namespace footfall
