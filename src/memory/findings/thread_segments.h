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

namespace footfall {

using SegmentId = uint32_t;

// Tracks one process image. It also knows which barriers each thread has passed.
class SegmentTracker {
 public:
  // Where in its life a thread is.
  struct Position {
    SegmentId segment = 0;  // It is 0 while the thread is the only one that has not been joined.
    uint32_t barrier = 0;   // the number of the last that it has passed
    bool operator==(const Position&) const = default;
  };

  void follow(const Ordering& ordering);
  void end_thread(ThreadId thread);

  Position position_of(ThreadId thread) const;
  uint32_t thread_of(SegmentId segment) const { return segments_[segment].thread; }

  // Whether creating and joining threads leaves the two segments unordered.
  bool may_overlap(SegmentId a, SegmentId b) const;
  // Whether the thread that was at `earlier` has since passed a barrier, and so has the one that is
  // at `now`.
  bool is_behind_barrier(const Position& earlier, const Position& now) const {
    const uint32_t passed = barriers_[thread_of(earlier.segment)];
    return passed != earlier.barrier && passed <= now.barrier;
  }

 private:
  struct Segment {
    uint32_t thread = 0;  // Threads are counted from 1, in order of appearance.
    uint32_t first_phase = 0;
    uint32_t last_phase = UINT32_MAX;
  };

  void begin(uint64_t number);
  void next_phase(ThreadId thread);

  std::vector<Segment> segments_{1};
  std::vector<uint32_t> barriers_{0};  // by Segment::thread
  uint32_t phase_ = 0;
  std::unordered_map<uint64_t, SegmentId> unjoined_;  // by thread number: the current segment
  std::unordered_map<ThreadId, uint64_t> numbers_;
  std::vector<uint64_t> ended_;  // the numbers of the threads that have ended since the last gap
  std::unordered_map<uint64_t, uint64_t> numbers_by_pointer_;
};

}  // namespace footfall
