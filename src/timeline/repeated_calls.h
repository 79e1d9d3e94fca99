// Finds the system calls that a thread makes one after another, without blocking, and that each
// move few bytes or none. A buffer would save the first kind, and a blocking call the second.
#pragma once

#include "timeline/scheduler.h"

namespace footfall {

class RepeatedCalls {
 public:
  static constexpr uint64_t kMostSmallBytes = 256;

  struct Key {
    uint32_t thread_name = 0;
    bool is_polling = false;  // The calls find nothing to do.
    auto operator<=>(const Key&) const = default;
  };

  struct Sums {
    std::map<uint32_t, uint64_t> calls;  // by the call's name
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t time_ns = 0;  // It is 0 if the calls were only counted.
  };

  explicit RepeatedCalls(TimelineBuilder& builder) : builder_(builder) {}

  void add(const Scheduler::EndedCall& call);
  void add_counted(uint32_t thread, const TimelineEvent& transfers);
  void note_block(uint32_t thread);

  const std::map<Key, Sums>& all() const { return all_; }

 private:
  enum class Family : uint8_t { kUnjudged, kOther, kTransfer, kPoll };

  Family family_of(uint32_t name);

  TimelineBuilder& builder_;
  std::vector<Family> families_;  // by text
  std::vector<uint8_t> streaks_;  // by thread
  std::map<Key, Sums> all_;
};

}  // namespace footfall
