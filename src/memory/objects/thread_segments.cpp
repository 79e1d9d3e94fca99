#include "memory/objects/thread_segments.h"

namespace footfall {

SegmentId SegmentTracker::begin(uint64_t thread) {
  segments_.push_back({thread, phase_});
  return unjoined_[thread] = segments_.size() - 1;
}

void SegmentTracker::next_phase(ThreadId thread) {
  const uint64_t number = numbers_[thread];
  if (const auto own = unjoined_.find(number); own != unjoined_.end())
    segments_[own->second].last_phase = phase_;
  ++phase_;
  begin(number);
}

void SegmentTracker::follow(const Event& event, ThreadId thread) {
  if (event.kind == EventKind::kThreadStart) {
    numbers_[thread] = numbers_by_pointer_[event.values[1]] = event.values[0];
  } else if (event.kind == EventKind::kThreadExit) {
    numbers_.erase(thread);
  } else if (event.kind == EventKind::kThreadCreate) {
    next_phase(thread);
    begin(event.values[0]);
  } else if (event.kind == EventKind::kThreadJoin) {
    // An unknown pointer means the main thread, whose thread pointer is set only after it starts.
    const auto known = numbers_by_pointer_.extract(event.values[0]);
    if (const auto joined = unjoined_.extract(known ? known.mapped() : 0))
      segments_[joined.mapped()].last_phase = phase_;
    next_phase(thread);
  }
}

SegmentId SegmentTracker::segment_of(ThreadId thread) const {
  const auto number = numbers_.find(thread);
  if (unjoined_.size() < 2 || number == numbers_.end()) return 0;
  const auto found = unjoined_.find(number->second);
  return found != unjoined_.end() ? found->second : 0;
}

}  // namespace footfall
