// Merges each CPU's ring, each thread's lane and the samples into one timeline. It tracks which
// thread runs on each CPU, so a thread is identified by its CPU whatever its PID namespace.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "model/losses.h"
#include "model/timeline.h"

namespace footfall {

// A source of events in time order. More events may arrive after it has run empty.
class EventStream {
 public:
  static constexpr int64_t kNever = INT64_MAX;

  virtual ~EventStream() = default;
  virtual int64_t next_time() = 0;
  // Delivers the next event, and optionally further events up to `time`.
  virtual void deliver_until(int64_t time) = 0;
};

class StreamMerger final : public TimelineSink {
 public:
  struct Running {
    uint32_t tid;
    std::optional<uint32_t> pid;
  };

  explicit StreamMerger(TimelineSink& sink) : sink_(sink) {}

  // Gives the sink all the streams' events up to `until`, in time order.
  void merge(std::span<EventStream* const> streams, int64_t until);
  // Emits a switch-out for each thread that is still running.
  void stop_threads(int64_t time);
  void note_losses(Losses& losses) const;

  std::optional<Running> thread_on(uint32_t cpu) const;
  uint32_t cpu_of(uint32_t tid) const;
  uint64_t events() const { return events_; }

  uint32_t host(const std::string& /*name*/) override { return 0; }
  bool wants_fields() const override { return false; }
  void add_discarded(uint64_t events) override { sink_.add_discarded(events); }
  // Takes a kernel event, and updates which thread runs on each CPU.
  void add(const TimelineEvent& event) override;
  // Forwards an event to the sink, first raising its time to that of the previous event if needed.
  void pass_on(TimelineEvent& event) {
    if (event.time_ns < now_) [[unlikely]] {
      late_events_ += now_ - event.time_ns > kClockJitter ? 1 : 0;
      event.time_ns = now_;
    }
    now_ = event.time_ns;
    ++events_;
    sink_.add(event);
  }

 private:
  static constexpr int64_t kClockJitter = 1000;

  TimelineSink& sink_;
  int64_t now_ = 0;
  uint64_t events_ = 0;
  uint64_t late_events_ = 0;
  std::unordered_map<uint32_t, uint32_t> running_;  // by CPU
  struct Thread {
    uint32_t cpu = kNoCpu;
    std::optional<uint32_t> pid;
  };
  std::unordered_map<uint32_t, Thread> threads_;
};

// The records of one CPU's ring, with a gap wherever some were lost.
class RingStream : public EventStream {
 public:
  RingStream(TimelineSink& sink, uint32_t cpu) : sink_(sink), cpu_(cpu) {}

  // `bytes` must be whole records that follow those already appended.
  void append(std::string bytes);

  int64_t next_time() final;
  void deliver_until(int64_t time) final;

 protected:
  struct Record {
    int64_t time;
    bool follows_loss;
  };

  // Consumes the next record from `bytes`, whose data stays valid until this returns nullopt.
  virtual std::optional<Record> advance(std::string_view& bytes) = 0;
  virtual void deliver() = 0;

  TimelineSink& sink() const { return sink_; }
  uint32_t cpu() const { return cpu_; }

 private:
  TimelineSink& sink_;
  uint32_t cpu_;
  std::deque<std::string> waiting_;
  std::string current_;
  std::string_view rest_;
  std::optional<Record> next_;
  int64_t last_time_ = 0;
  bool is_in_gap_ = false;
};

}  // namespace footfall
