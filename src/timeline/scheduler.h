// Tracks each CPU's running thread and each thread's state through the kernel's events. An interval
// is counted when it ends, and only if no event can have been lost during it.
#pragma once

#include <deque>

#include "model/losses.h"
#include "model/timeline.h"
#include "timeline/builder.h"
#include "timeline/latencies.h"

namespace footfall {

class Scheduler {
 public:
  // A thread was in the state `from` between `since` and `time`.
  struct Change {
    uint32_t thread;
    ThreadState from;
    ThreadState to;
    int64_t since;
    int64_t time;
    uint32_t waker;  // the thread that woke it, or kNoRow
  };

  struct EndedWait {
    uint32_t thread;
    int64_t start;
    int64_t end;
    WaitCause cause;
    uint32_t waker;  // a thread, or kNoRow
    uint64_t mutex;  // 0 unless its system call says that it was for one
  };

  struct EndedCall {
    uint32_t thread;
    uint32_t name;
    uint64_t length_ns;
    uint64_t result;  // as TimelineEvent has it
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void changed(const Change& change) = 0;
    // It is called before the change that ends the wait, and only if all of the wait is known.
    virtual void waited(const EndedWait& wait) = 0;
    virtual void returned(const EndedCall& call) = 0;
    virtual void ended(uint32_t thread, int64_t time) = 0;
  };

  // A thread's times so far. Two readings can be subtracted only if they have the same epoch.
  struct Reading {
    TimeSplit time;
    uint64_t epoch = 0;
  };

  Scheduler(TimelineBuilder& builder, Listener& listener)
      : builder_(builder), listener_(listener) {}

  void add(const TimelineEvent& event);
  void finish(Losses& losses);

  // The row of the thread that made the event.
  uint32_t running_thread(const TimelineEvent& event);
  // The row of the thread that has this id now, or kNoRow.
  uint32_t known_thread(uint32_t host, uint32_t tid) const;
  // Whether the event happened in a chosen thread, or names one.
  bool concerns_choice(const TimelineEvent& event) const;
  // Notes that the thread is running. If it was thought to be waiting, a switch was missed.
  void confirm_running(uint32_t thread, int64_t time);
  uint32_t cpu_row(const TimelineEvent& event);
  Reading read(uint32_t thread, int64_t time) const;
  std::optional<int64_t> running_since(uint32_t thread) const {
    const Thread& one = threads_[thread];
    return one.state == State::kRunning ? std::optional(one.since) : std::nullopt;
  }

  // The text of the system call that a thread is in, or 0.
  uint32_t system_call_of(uint32_t thread) const { return threads_[thread].system_call; }

  bool has_seen(TimelineEvent::Kind kind) const {
    return (kinds_ >> static_cast<unsigned>(kind) & 1) != 0;
  }

 private:
  using State = ThreadState;

  struct Waker {
    uint32_t text = 0;
    uint32_t thread = kNoRow;
  };

  struct Thread {
    State state{};
    int64_t since = 0;
    uint64_t epoch = 0;  // the host's epoch at `since`
    uint32_t cpu = kNoRow;
    uint32_t namespace_tid = 0;
    std::optional<Waker> waker;        // if a wake-up made it runnable
    std::optional<Waker> early_waker;  // a wake-up that came while the thread still ran
    uint32_t system_call = 0;
    int64_t call_start = 0;
    uint64_t call_epoch = 0;
    uint64_t mutex = 0;  // of its system call
  };

  struct Cpu {
    std::optional<uint32_t> tid;  // unset while the running thread is unknown
    uint32_t thread = kNoRow;
    int64_t since = 0;
    uint32_t open_gaps = 0;
    int64_t gap_start = 0;
    std::vector<std::pair<uint32_t, int64_t>> interrupts;
  };

  struct Host {
    uint64_t epoch = 1;  // incremented whenever an event may have been lost
    uint32_t open_gaps = 0;
    std::unordered_map<uint32_t, uint32_t> cpus;
    std::unordered_map<uint32_t, uint32_t> threads;
    std::unordered_map<uint32_t, uint32_t> inner_threads;
    uint32_t unknown_thread = kNoRow;

    uint64_t gapless_epoch() const { return open_gaps == 0 ? epoch : 0; }
  };

  Host& host_of(const TimelineEvent& event);
  uint32_t new_thread(uint32_t host, std::optional<uint32_t> tid);
  uint32_t thread_row(const TimelineEvent& event, uint32_t tid, std::string_view name);
  bool is_gapless(uint32_t thread, uint64_t epoch) const;
  void enter(uint32_t thread, State state, int64_t time, uint32_t waker = kNoRow);
  void forget_state(uint32_t thread, int64_t time);
  void credit_waiting(uint32_t thread, int64_t time, const Waker& waker);

  void switch_threads(const TimelineEvent& event);
  void switch_out(const TimelineEvent& event, uint32_t cpu, bool is_gapless);
  void switch_in(const TimelineEvent& event, uint32_t cpu);
  void wake(const TimelineEvent& event);
  void describe_thread(const TimelineEvent& event);
  void follow_system_call(const TimelineEvent& event);
  void follow_interrupt(const TimelineEvent& event);
  void follow_gap(const TimelineEvent& event);

  TimelineBuilder& builder_;
  Listener& listener_;
  std::deque<Host> hosts_;
  std::deque<Cpu> cpus_;  // indexed by report row, as is threads_
  std::deque<Thread> threads_;
  std::unordered_map<uint32_t, SystemCalls> system_calls_;
  Latencies latencies_;
  uint32_t kinds_ = 0;
  uint64_t missed_switches_ = 0;
};

}  // namespace footfall
