#pragma once

#include "base/thread_pool.h"

namespace footfall {

// Gives the items that one thread fills, in order, to a consumer on a thread of its own. It is for
// work that may block, which would hold up a shared pool. The items are a fixed ring, so a slow
// consumer holds the producer back. Only the producer's thread may call the methods.
template <class Item>
class BackgroundQueue {
 public:
  using Consume = std::function<void(Item&)>;

  BackgroundQueue(size_t depth, Consume consume)
      : items_(depth),
        consume_(std::move(consume)),
        pipeline_(pool_, {[this](size_t slot) { consume_(items_[slot]); }}, depth) {}

  // What was submitted is still consumed when an exception unwinds the producer.
  ~BackgroundQueue() {
    try {
      finish();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the producer has had it, or has its own
    }
  }

  // The item to fill. It still has its content from the last time round the ring.
  Item& current() { return items_[pipeline_.slot_to_fill()]; }
  bool would_wait() const { return pipeline_.would_wait(); }

  // Both rethrow what the consumer has thrown. The second waits until all has been consumed.
  void submit() { pipeline_.submit(); }
  void finish() { pipeline_.drain(); }

 private:
  std::vector<Item> items_;
  Consume consume_;
  ThreadPool pool_{2};
  ThreadPool::Pipeline pipeline_;
};

}  // namespace footfall
