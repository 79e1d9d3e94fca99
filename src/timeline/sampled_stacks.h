// Draws sampled stacks as calls: a sample stands for its thread's time on the CPU since the one
// before, and neighbours that share a frame share its slice.
#pragma once

#include "model/timeline.h"
#include "timeline/builder.h"

namespace footfall {

class SampledStacks {
 public:
  explicit SampledStacks(TimelineBuilder& builder) : builder_(builder) {}

  void add(uint32_t thread, const TimelineEvent& sample, int64_t running_since);
  void finish();

 private:
  struct Open {
    std::vector<std::pair<uint32_t, int64_t>> frames;  // each one's text and start
    int64_t end = INT64_MIN;
  };

  void close(uint32_t thread, Open& open, size_t depth);

  TimelineBuilder& builder_;
  std::map<uint32_t, Open> threads_;
};

}  // namespace footfall
