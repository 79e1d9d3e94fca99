#include "memory/findings/thread_segments.h"

#include <utility>

namespace footfall {

void SegmentTracker::begin(uint64_t number) {
  SegmentId& current = unjoined_[number];
  if (current == 0) barriers_.push_back(0);
  const auto thread =
      current != 0 ? thread_of(current) : static_cast<uint32_t>(barriers_.size() - 1);
  current = segments_.size();
  segments_.push_back({thread, phase_});
}

void SegmentTracker::next_phase(ThreadId thread) {
  const uint64_t number = numbers_[thread];
  if (const auto own = unjoined_.find(number); own != unjoined_.end())
    segments_[own->second].last_phase = phase_;
  ++phase_;
  begin(number);
}

void SegmentTracker::follow(const Ordering& ordering) {
  using enum Ordering::Kind;
  if (ordering.kind == kStart) {
    numbers_[ordering.thread] = numbers_by_pointer_[ordering.pointer] = ordering.value;
  } else if (ordering.kind == kCreate) {
    next_phase(ordering.thread);
    begin(ordering.value);
  } else if (ordering.kind == kJoin) {
    // An unknown pointer means the main thread, whose thread pointer is set only after it starts.
    const auto known = numbers_by_pointer_.extract(ordering.pointer);
    if (const auto joined = unjoined_.extract(known ? known.mapped() : 0))
      segments_[joined.mapped()].last_phase = phase_;
    next_phase(ordering.thread);
  } else if (ordering.kind == kGap) {
    for (const auto& [number, segment] : unjoined_) segments_[segment].last_phase = phase_;
    ++phase_;
    for (const uint64_t number : std::exchange(ended_, {})) unjoined_.erase(number);
    for (const auto& [number, segment] : unjoined_) begin(number);
  } else if (ordering.kind == kBarrier) {
    const auto number = numbers_.find(ordering.thread);
    const auto own = number != numbers_.end() ? unjoined_.find(number->second) : unjoined_.end();
    if (own != unjoined_.end()) barriers_[thread_of(own->second)] = ordering.value;
  }
}

void SegmentTracker::end_thread(ThreadId thread) {
  if (const auto ended = numbers_.extract(thread)) ended_.push_back(ended.mapped());
}

SegmentTracker::Position SegmentTracker::position_of(ThreadId thread) const {
  const auto number = numbers_.find(thread);
  if (unjoined_.size() < 2 || number == numbers_.end()) return {};
  const auto found = unjoined_.find(number->second);
  if (found == unjoined_.end()) return {};
  return {found->second, barriers_[thread_of(found->second)]};
}

bool SegmentTracker::may_overlap(SegmentId a, SegmentId b) const {
  const Segment& one = segments_[a];
  const Segment& other = segments_[b];
  return one.thread != other.thread && one.first_phase <= other.last_phase &&
         other.first_phase <= one.last_phase;
}

}  // namespace footfall
