#include "formats/perf/scheduling.h"

#include <linux/perf_event.h>

#include <utility>

namespace footfall::perf {

namespace {

bool is_placed(const Event& event) {
  constexpr uint64_t kNeeded = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  return event.stamps_all && (event.sample_type & kNeeded) == kNeeded;
}

}  // namespace

bool Scheduling::is_on() {
  if (std::exchange(is_decided_, true)) return sink_ != nullptr;
  const auto is_usable = [&](const Event& event) {
    return event.type != PERF_TYPE_TRACEPOINT || is_placed(event);
  };
  const auto has_switches = [&](const Event& event) {
    return event.records_switches && is_placed(event);
  };
  is_system_wide_ = header_.is_system_wide();
  // A thread's own sched_switch fires only as it leaves, and its own wake-ups are not seen at all.
  has_tracepoints_ = is_system_wide_ && header_.tracepoints.has_switches();
  if (!std::ranges::all_of(header_.events(), is_usable) ||
      !(has_tracepoints_ || std::ranges::any_of(header_.events(), has_switches)))
    return false;
  sink_ = begin_();
  if (sink_ == nullptr) return false;
  host_ = sink_->host(header_.host);
  header_.tracepoints.system_calls = SystemCallNames(header_.architecture);
  if (!has_tracepoints_ && is_older_linux(header_.kernel_release, 4, 17)) {
    losses_.add("lost-events",
                "before Linux 4.17 a switch does not say if it was a preemption, so runnable time "
                "counts as blocked");
  }
  return true;
}

TimelineEvent Scheduling::event_at(const Stamp& stamp, TimelineEvent::Kind kind) {
  now_ = std::max(now_, static_cast<int64_t>(stamp.time & INT64_MAX / 2));
  return {kind, false, host_, stamp.cpu, now_, stamp.tid, stamp.pid};
}

void Scheduling::sample(const SampleRecord& sample, RecordSink& decoder) {
  const Event& event = header_.events()[sample.event];
  if (event.type == PERF_TYPE_TRACEPOINT) {
    if (!sample.raw.empty() && is_on()) add_tracepoint(sample, decoder);
    return;
  }
  if (event.type != PERF_TYPE_SOFTWARE || !is_placed(event) || !is_on()) return;
  if (event.config == PERF_COUNT_SW_CPU_CLOCK || event.config == PERF_COUNT_SW_TASK_CLOCK) {
    add_clock_sample(sample, decoder);
  } else if (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES && !has_tracepoints_) {
    add_stack(sample, TimelineEvent::Kind::kWaitStack, sample.tid, decoder);
  }
}

void Scheduling::add_stack(const SampleRecord& sample, TimelineEvent::Kind kind, uint32_t subject,
                           RecordSink& decoder) {
  if ((header_.events()[sample.event].sample_type & PERF_SAMPLE_CALLCHAIN) == 0) return;
  TimelineEvent event = event_at({sample.pid, sample.tid, sample.cpu, sample.time}, kind);
  event.subject = subject;
  event.text = decoder.latest_stack(true);
  if (has_tracepoints_) event.tid = running_[sample.cpu];
  event.pid.reset();
  if (!event.text.empty()) sink_->add(event);
}

void Scheduling::add_clock_sample(const SampleRecord& sample, RecordSink& decoder) {
  if (!clock_) clock_ = sample.event;
  // The sample has the id of perf's own namespace, so the thread on its CPU stands in for that.
  const uint32_t tid = running_[sample.cpu];
  if (clock_ != sample.event || tid == 0 || tid == kUntraced) return;
  TimelineEvent event =
      event_at({sample.pid, tid, sample.cpu, sample.time}, TimelineEvent::Kind::kSample);
  event.is_user = true;
  if (tid != sample.tid) event.pid.reset();
  event.text = decoder.latest_stack(false);
  event.bytes = sample.period;
  if (!event.text.empty()) sink_->add(event);
}

void Scheduling::add_tracepoint(const SampleRecord& sample, RecordSink& decoder) {
  using enum TimelineEvent::Kind;
  TimelineEvent event = event_at({sample.pid, sample.tid, sample.cpu, sample.time}, kOther);
  header_.tracepoints.decode(sample.raw, header_.kernel_release, event);
  if (has_tracepoints_) running_[sample.cpu] = event.tid.value_or(0);
  if (event.kind == kSwitch && event.state == TimelineEvent::State::kBlocked)
    add_stack(sample, kWaitStack, has_tracepoints_ ? event.subject : sample.tid, decoder);
  if (event.kind == kWaking && has_tracepoints_ && !event.is_in_interrupt)
    add_stack(sample, kWakerStack, event.subject, decoder);
  if (event.kind == kSwitch && has_tracepoints_) running_[sample.cpu] = event.next;
  // A payload has the host's ids, and all else those of perf's namespace.
  if (has_tracepoints_) {
    if (event.tid != sample.tid) event.pid.reset();
  } else {
    event.tid = sample.tid;
    if (event.kind == kSwitch || event.kind == kFork || event.kind == kWaking ||
        event.kind == kWoken)
      event.kind = kOther;
  }
  sink_->add(event);
}

void Scheduling::switch_threads(const Stamp& stamp, uint32_t from, uint32_t to,
                                TimelineEvent::State state) {
  TimelineEvent event = event_at(stamp, TimelineEvent::Kind::kSwitch);
  event.subject = from;
  event.text = names_[from];
  event.next = running_[stamp.cpu] = to;
  event.detail = names_[to];
  event.state = state;
  sink_->add(event);
}

void Scheduling::follow_switch(const Stamp& stamp, const RecordHeader& header, Fields fields) {
  using enum TimelineEvent::State;
  const bool leaves = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const auto state =
      (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? kRunnable : kBlocked;
  if (header.type == PERF_RECORD_SWITCH)
    return switch_threads(stamp, leaves ? stamp.tid : kUntraced, leaves ? kUntraced : stamp.tid,
                          state);
  if (!leaves) return;
  fields.u32();
  // By its last switch a thread may have lost its id.
  const auto known = running_.find(stamp.cpu);
  const bool has_ended = stamp.tid == kUntraced && known != running_.end();
  switch_threads(stamp, has_ended ? known->second : stamp.tid, fields.u32(),
                 has_ended ? kDead : state);
}

void Scheduling::follow_life(const Stamp& stamp, const RecordHeader& header, Fields fields) {
  const std::array ids = {fields.u32(), fields.u32(), fields.u32(), fields.u32()};
  const auto [pid, parent_pid, tid, parent_tid] = ids;
  if (header.type == PERF_RECORD_FORK) names_[tid] = std::string(names_[parent_tid]);
  if (stamp.time == 0 || !is_on() || has_tracepoints_) return;
  if (header.type == PERF_RECORD_FORK) {
    TimelineEvent event = event_at(stamp, TimelineEvent::Kind::kFork);
    event.subject = tid;
    event.subject_pid = pid;
    event.text = names_[tid];
    sink_->add(event);
  } else if (!is_system_wide_) {
    switch_threads(stamp, tid, kUntraced, TimelineEvent::State::kDead);
  }
}

void Scheduling::other_record(std::string_view record, bool is_swapped, const Event& event) {
  if (is_decided_ && sink_ == nullptr) return;
  Fields fields(record, is_swapped);
  const RecordHeader header(fields);
  const Stamp stamp = parse_stamp(fields, event);
  if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT)
    return follow_life(stamp, header, fields);
  if (header.type == PERF_RECORD_COMM) {
    fields.u32();
    const uint32_t tid = fields.u32();
    names_[tid] = fields.last_text();
  }
  // Those that perf makes up have no time, and may come before it has said what it records.
  if (stamp.time == 0 || !is_on()) return;
  if (header.type == PERF_RECORD_LOST) {
    fields.u64();
    sink_->add_discarded(fields.u64());
    sink_->add(event_at(stamp, TimelineEvent::Kind::kGapEnd));
  } else if (has_tracepoints_) {
    return;
  } else if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    follow_switch(stamp, header, fields);
  } else if (header.type == PERF_RECORD_COMM && !is_system_wide_ && running_.empty()) {
    // The recording starts at this exec, with the thread on its CPU.
    switch_threads(stamp, kUntraced, stamp.tid, {});
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    // It takes the id of its process, if it had another.
    if (const auto was = running_.find(stamp.cpu);
        was != running_.end() && was->second != stamp.tid)
      switch_threads(stamp, was->second, stamp.tid, TimelineEvent::State::kDead);
    sink_->add(event_at(stamp, TimelineEvent::Kind::kExec));
  }
}

void Scheduling::start_gap(uint32_t cpu) {
  if (is_on()) sink_->add({TimelineEvent::Kind::kGapStart, false, host_, cpu, now_});
}

}  // namespace footfall::perf
