#include "capture/timeline/sample_stream.h"

namespace footfall {

void SampleStream::add(const Sample& sample) {
  if (!sample.is_counters_only) waiting_.emplace_back(sample).counters = {};
}

int64_t SampleStream::next_time() {
  return waiting_.empty() ? kNever : static_cast<int64_t>(waiting_.front().time_ns);
}

void SampleStream::deliver_until(int64_t /*time*/) {
  const Sample& sample = waiting_.front();
  if (const std::optional<StreamMerger::Running> thread = merger_.thread_on(sample.cpu)) {
    TimelineEvent event{
        TimelineEvent::Kind::kSample, true, 0, sample.cpu, next_time(), thread->tid, thread->pid};
    event.text = texts_.of(sample.stack);
    event.bytes = catalog_.events()[sample.event].unit == "ns" ? sample.weight : 0;
    merger_.pass_on(event);
  }
  waiting_.pop_front();
}

}  // namespace footfall
