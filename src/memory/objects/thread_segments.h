// Which threads may run at the same time, whatever order they happened to be recorded in.
//
// Creating a thread and joining one each start a new phase of the process. A segment is the part of
// a thread's life between two of its own create or join calls, so it spans a range of phases. A
// thread's first segment starts at its creation, and its last ends when it is joined. Two segments
// that share a phase may overlap.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

struct ThreadSegment {
  uint64_t thread = 0;  // its number in the image
  uint64_t first_phase = 0;
  uint64_t last_phase = UINT64_MAX;

  bool may_overlap(const ThreadSegment& other) const {
    return thread != other.thread && first_phase <= other.last_phase &&
           other.first_phase <= last_phase;
  }
};

// Tracks one process image. `segments` is shared by all images, and starts with a dummy for id 0.
class SegmentTracker {
 public:
  explicit SegmentTracker(std::vector<ThreadSegment>& segments) : segments_(segments) {}

  void follow(const Event& event, ThreadId thread);

  // Returns 0 while the thread is the only one that has not been joined.
  SegmentId segment_of(ThreadId thread) const;

 private:
  SegmentId begin(uint64_t thread);
  void next_phase(ThreadId thread);

  std::vector<ThreadSegment>& segments_;
  uint64_t phase_ = 0;
  std::unordered_map<uint64_t, SegmentId> unjoined_;  // by thread number: the current segment
  std::unordered_map<ThreadId, uint64_t> numbers_;
  std::unordered_map<uint64_t, uint64_t> numbers_by_pointer_;
};

}  // namespace footfall
