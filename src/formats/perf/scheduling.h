// The timeline in a perf.data: of the whole system, from sched_switch and the other tracepoints; or
// of some threads, from the records of --switch-events.
#pragma once

#include "formats/perf/header.h"
#include "model/losses.h"

namespace footfall::perf {

// Is called at most once, if the file has a timeline. Null if that is not wanted.
using BeginTimeline = std::function<TimelineSink*()>;

class Scheduling {
 public:
  Scheduling(Header& header, BeginTimeline begin, Losses& losses)
      : header_(header), begin_(std::move(begin)), losses_(losses) {}

  // In the order of time. Each throws BadData. `decoder` has just been given the sample.
  void sample(const SampleRecord& sample, RecordSink& decoder);
  void other_record(std::string_view record, bool is_swapped, const Event& event);

  // Where the loss that a later record tells of may have begun.
  void start_gap(uint32_t cpu);

 private:
  bool is_on();
  TimelineEvent event_at(const Stamp& stamp, TimelineEvent::Kind kind);
  void add_tracepoint(const SampleRecord& sample, RecordSink& decoder);
  void add_stack(const SampleRecord& sample, TimelineEvent::Kind kind, uint32_t subject,
                 RecordSink& decoder);
  void add_clock_sample(const SampleRecord& sample, RecordSink& decoder);
  void switch_threads(const Stamp& stamp, uint32_t from, uint32_t to, TimelineEvent::State state);
  void follow_switch(const Stamp& stamp, const RecordHeader& header, Fields fields);
  void follow_life(const Stamp& stamp, const RecordHeader& header, Fields fields);

  Header& header_;
  BeginTimeline begin_;
  Losses& losses_;
  bool is_decided_ = false;
  TimelineSink* sink_ = nullptr;
  uint32_t host_ = 0;
  bool is_system_wide_ = false;
  bool has_tracepoints_ = false;  // for the switches of the whole system
  int64_t now_ = 0;
  std::optional<size_t> clock_;  // the event whose samples say where running threads are
  std::unordered_map<uint32_t, std::string> names_;
  std::unordered_map<uint32_t, uint32_t> running_;  // by CPU
};

}  // namespace footfall::perf
