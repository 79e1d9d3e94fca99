#include "capture/timeline/sample_stream.h"

#include "model/function_name.h"

namespace footfall {

void SampleStream::add(const Sample& sample) {
  if (!sample.is_counters_only) waiting_.emplace_back(sample).counters = {};
}

int64_t SampleStream::next_time() {
  return waiting_.empty() ? kNever : static_cast<int64_t>(waiting_.front().time_ns);
}

std::string SampleStream::text_of(StackId stack) const {
  constexpr size_t kMostFrames = 64;  // the outermost; the profile has the rest
  std::vector<FunctionId> functions;
  for (; stack != 0; stack = catalog_.stacks()[stack].caller) {
    for (const Place& place : catalog_.locations()[catalog_.stacks()[stack].location].frames)
      functions.push_back(place.function);
  }
  std::string text;
  for (size_t i = 1; i <= std::min(functions.size(), kMostFrames); ++i) {
    const std::string& name = catalog_.names().function(functions[functions.size() - i]).name;
    text.append(i > 1 ? "\n" : "").append(name.empty() ? "[unknown]" : brief_name(name));
  }
  return text;
}

void SampleStream::deliver_until(int64_t /*time*/) {
  const Sample& sample = waiting_.front();
  if (const std::optional<StreamMerger::Running> thread = merger_.thread_on(sample.cpu)) {
    TimelineEvent event{
        TimelineEvent::Kind::kSample, true, 0, sample.cpu, next_time(), thread->tid, thread->pid};
    const std::string text = text_of(sample.stack);
    event.text = text;
    event.bytes = catalog_.events()[sample.event].unit == "ns" ? sample.weight : 0;
    merger_.pass_on(event);
  }
  waiting_.pop_front();
}

}  // namespace footfall
