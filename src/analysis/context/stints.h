// Which threads may run at the same time, whatever order they happened to be recorded in.
//
// Creating a thread and joining one each start a new phase of the process. A stint is the part of a
// thread's life between two such steps of its own, so it spans some phases: its first stint starts
// at its creation, and its last ends when it is joined. Two stints that share a phase may overlap.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

struct Stint {
  uint64_t thread = 0;  // its number in the image
  uint64_t first_phase = 0;
  uint64_t last_phase = UINT64_MAX;

  bool may_overlap(const Stint& other) const {
    return thread != other.thread && first_phase <= other.last_phase &&
           other.first_phase <= last_phase;
  }
};

// For one image. `stints` is the whole run's, by id, and starts with one for id 0.
class StintTracker {
 public:
  explicit StintTracker(std::vector<Stint>& stints) : stints_(stints) {}

  void follow(const Event& event, ThreadId thread);

  // 0 while the thread is the only one that has not been joined.
  StintId stint_of(ThreadId thread) const;

 private:
  StintId begin(uint64_t thread);
  void step(ThreadId thread);

  std::vector<Stint>& stints_;
  uint64_t phase_ = 0;
  std::unordered_map<uint64_t, StintId> unjoined_;  // by number: the present stint
  std::unordered_map<ThreadId, uint64_t> numbers_;
  std::unordered_map<uint64_t, uint64_t> numbers_by_pointer_;
};

}  // namespace footfall
