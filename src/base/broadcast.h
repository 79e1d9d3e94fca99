#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace footfall {

// Hands each item that one thread fills to every one of several consumers, in order. The items
// live in a fixed ring and are reused, so a slow consumer holds the producer back.
// Only the producer's thread may call the methods.
template <class Item>
class Broadcast {
 public:
  using Consumer = std::function<void(const Item&)>;

  // The last `threads` consumers each get a thread; the others run inside submit().
  Broadcast(size_t depth, std::vector<Consumer> consumers, size_t threads)
      : items_(threads == 0 ? 1 : depth),
        consumers_(std::move(consumers)),
        taken_(std::min(threads, consumers_.size())) {
    for (size_t i = 0; i < taken_.size(); ++i) workers_.emplace_back([this, i] { work(i); });
  }

  ~Broadcast() { stop(); }

  // The item to fill. It still holds what it held a lap ago.
  Item& current() { return items_[submitted_ % items_.size()]; }

  // Rethrows what a consumer has thrown.
  void submit() {
    const Item& item = current();
    {
      const std::lock_guard lock(mutex_);
      ++submitted_;
    }
    // A consumer that has caught up sleeps until there are several items, for the same reason as
    // in has_room().
    if (submitted_ % std::max<size_t>(items_.size() / 4, 1) == 0) more_.notify_all();
    for (size_t i = 0; i + taken_.size() < consumers_.size(); ++i) consumers_[i](item);

    std::unique_lock lock(mutex_);
    if (backlog() == items_.size()) room_.wait(lock, [&] { return has_room() || failure_; });
    if (failure_) std::rethrow_exception(failure_);
  }

  // Waits until every submitted item has been consumed.
  void finish() {
    stop();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  uint64_t backlog() const {
    uint64_t slowest = submitted_;
    for (const uint64_t taken : taken_) slowest = std::min(slowest, taken);
    return submitted_ - slowest;
  }

  // A producer that had to wait sleeps until half is free, so that threads switch seldom.
  bool has_room() const { return backlog() <= items_.size() / 2; }

  void work(size_t worker) {
    const Consumer& consume = consumers_[consumers_.size() - 1 - worker];
    uint64_t& taken = taken_[worker];
    std::unique_lock lock(mutex_);
    while (true) {
      more_.wait(lock, [&] { return taken < submitted_ || stopping_; });
      if (taken == submitted_ || failure_) return;
      lock.unlock();
      std::exception_ptr failure;
      try {
        consume(items_[taken % items_.size()]);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      ++taken;
      if (failure) failure_ = failure;
      if (has_room() || failure_) room_.notify_one();
    }
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    more_.notify_all();
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
  }

  std::vector<Item> items_;
  std::vector<Consumer> consumers_;
  std::mutex mutex_;  // guards the counters, stopping_ and failure_
  std::condition_variable more_;
  std::condition_variable room_;
  uint64_t submitted_ = 0;
  std::vector<uint64_t> taken_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

}  // namespace footfall
