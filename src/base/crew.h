// The threads that --jobs allows. They take whatever work is ready, so no stage needs a thread of
// its own, and none waits while another is behind.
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

class Crew {
 public:
  static constexpr uint32_t kMaxThreads = 1024;

  // The caller's thread is one of them. The others start only once there is work for them.
  explicit Crew(uint32_t threads);
  ~Crew();

  uint32_t size() const { return size_; }

  // Runs long tasks side by side, starting them in order. After one has thrown no more start, and
  // once the others have ended that is thrown here.
  void for_each(size_t count, const std::function<void(size_t)>& task);

  // Whether some thread has no long task. If not, offering work would only cost time.
  bool has_spare_thread() const { return leaders_.load(std::memory_order_relaxed) < size_; }

  class Line;
  class Errand;

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Tasks;

  // These need the lock. Those that take it let go of it while they work, and say if they did any.
  void call_thread();
  bool take_task(Lock& lock);
  bool take_any(Lock& lock);
  void serve();

  uint32_t size_;
  std::atomic<uint32_t> leaders_ = 1;
  std::mutex mutex_;  // guards the rest, and the state of every line and errand
  std::condition_variable more_work_;
  size_t sleepers_ = 0;
  bool is_ending_ = false;
  Tasks* tasks_ = nullptr;
  std::vector<Line*> lines_;
  std::vector<Errand*> errands_;  // oldest first
  std::vector<std::thread> threads_;
};

// Takes each item that one thread fills through several stages. The items are the caller's: a ring
// of depth() slots. That thread lends a hand when the others fall behind, and only it may call the
// methods, which throw what a stage has thrown.
class Crew::Line {
 public:
  static constexpr size_t kMaxDepth = 32;

  struct Stage {
    std::function<void(size_t slot)> work;
    bool is_ordered = true;  // if not, it keeps no state, and may have several items at once
  };

  Line(Crew& crew, std::vector<Stage> stages);
  ~Line();

  size_t depth() const { return slots_.size(); }
  size_t slot_to_fill() const { return submitted_ % depth(); }
  void submit();

  // Every item so far goes through every stage. Until the next submit(), the caller may then look
  // at what the stages keep.
  void drain();
  // After drain(), in place of submit(): waking a thread would cost more than a small item's work.
  void process_here();

 private:
  friend Crew;
  struct Slot {
    size_t stage = 0;
    bool is_busy = false;
  };

  bool is_ready(uint64_t item) const;
  bool take_step(Lock& lock, bool is_filler);
  void help_until(Lock& lock, uint64_t wanted_backlog, uint64_t borne_backlog);

  Crew& crew_;
  std::vector<Stage> stages_;
  std::vector<Slot> slots_;
  std::vector<uint64_t> passed_;  // by stage: how many items
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> finished_ = 0;
  size_t busy_ = 0;
  uint64_t awaited_ = 0;  // the value of finished_ at which to wake the filler
  std::condition_variable progress_;
  std::exception_ptr failure_;
};

// Work that its owner can do as well itself, and that only a thread with nothing else takes.
class Crew::Errand {
 public:
  // `work` must not throw.
  Errand(Crew& crew, std::function<void()> work) : crew_(crew), work_(std::move(work)) {}
  ~Errand() { withdraw(); }

  void offer();
  // Waits if a thread is at it.
  void withdraw();

 private:
  friend Crew;

  Crew& crew_;
  std::function<void()> work_;
  bool is_running_ = false;
  std::condition_variable ended_;
};

}  // namespace footfall
