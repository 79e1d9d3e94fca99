// The one way to run work on threads. A pool's workers take whatever is ready: an iteration of a
// parallel loop, else a stage of a pipeline, else a task. No stage has a thread of its own, so none
// waits while another is behind.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace footfall {

class ThreadPool {
 public:
  static constexpr uint32_t kMaxThreads = 1024;

  // The caller's thread counts as one of `threads`. The workers start only when there is work.
  explicit ThreadPool(uint32_t threads);
  ~ThreadPool();

  uint32_t size() const { return size_; }

  // Runs a loop's long iterations in parallel, starting them in order. After one has thrown, no
  // more start, and the exception is rethrown here once the others have ended.
  void for_each(size_t count, const std::function<void(size_t)>& body);

  // Whether some thread is free of loop iterations. If none is, offering work only costs time.
  bool has_spare_thread() const { return occupied_.load(std::memory_order_relaxed) < size_; }

  class Pipeline;
  class Task;

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Loop;

  // These need the lock. Those that are given it release it while they work, and return whether
  // they found any work.
  void wake_worker();
  bool run_iteration(Lock& lock);
  bool take_any(Lock& lock);
  void work();

  uint32_t size_;
  std::atomic<uint32_t> occupied_ = 1;
  std::mutex mutex_;  // guards the rest, and the state of every pipeline and task
  std::condition_variable more_work_;
  size_t sleepers_ = 0;
  bool is_ending_ = false;
  Loop* loop_ = nullptr;
  std::vector<Pipeline*> pipelines_;
  std::vector<Task*> tasks_;  // oldest first
  std::vector<std::thread> threads_;
};

// Takes the items that one producer thread fills through several stages. The items belong to the
// caller, as a ring of depth() slots. Only the producer may call the methods, which rethrow what a
// stage has thrown.
class ThreadPool::Pipeline {
 public:
  static constexpr size_t kMaxDepth = 32;

  struct Stage {
    std::function<void(size_t slot)> work;
    bool is_ordered = true;  // if not, it keeps no state, and may have several items at once
  };

  // The producer runs stages too when the workers fall behind.
  Pipeline(ThreadPool& pool, std::vector<Stage> stages);
  // For a stage that may block. The producer leaves it to the workers, and waits for a free slot.
  Pipeline(ThreadPool& pool, Stage blocking_stage, size_t depth);
  ~Pipeline();

  size_t depth() const { return slots_.size(); }
  size_t slot_to_fill() const { return submitted_ % depth(); }
  bool would_wait() const { return submitted_ - finished_ + 1 >= depth(); }
  void submit();

  // Takes every item so far through every stage. Until the next submit(), the caller may then look
  // at the stages' state.
  void drain();
  // Use it after drain(), in place of submit(), where waking a worker would cost more than the
  // item.
  void process_here();

 private:
  friend ThreadPool;
  struct Slot {
    size_t stage = 0;
    bool is_busy = false;
  };

  Pipeline(ThreadPool& pool, std::vector<Stage> stages, size_t depth, bool may_block);
  bool is_ready(uint64_t item) const;
  bool take_step(Lock& lock, bool is_producer);
  void help_until(Lock& lock, uint64_t wanted_backlog, uint64_t borne_backlog);

  ThreadPool& pool_;
  std::vector<Stage> stages_;
  bool may_block_;
  std::vector<Slot> slots_;
  std::vector<uint64_t> passed_;  // by stage: how many items
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> finished_ = 0;
  size_t busy_ = 0;
  uint64_t awaited_ = 0;  // the value of finished_ at which to wake the producer
  std::condition_variable progress_;
  std::exception_ptr failure_;
};

// Work for a worker that has nothing else to do. If none takes it, its owner must do it.
class ThreadPool::Task {
 public:
  // `work` must not throw.
  Task(ThreadPool& pool, std::function<void()> work) : pool_(pool), work_(std::move(work)) {}
  ~Task() { withdraw(); }

  // Returns false if the pool has no worker that could take it.
  bool offer();
  // Cancels the offer, or waits for the worker that has taken it.
  void withdraw();

 private:
  friend ThreadPool;

  ThreadPool& pool_;
  std::function<void()> work_;
  bool is_running_ = false;
  std::condition_variable ended_;
};

}  // namespace footfall
