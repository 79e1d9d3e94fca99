// Draws sampled stacks as calls. A sample covers its thread's CPU time since the previous sample,
// and consecutive samples that share a frame share one slice for it.
#pragma once

#include "model/timeline.h"
#include "timeline/builder.h"

namespace footfall {

class SampledStacks {
 public:
  explicit SampledStacks(TimelineBuilder& builder) : builder_(builder) {}

  void add(uint32_t thread, uint32_t stack, const TimelineEvent& sample, int64_t running_since);
  void finish();

 private:
  struct Open {
    std::vector<std::pair<uint32_t, int64_t>> frames;  // each one's text and start
    int64_t end = INT64_MIN;
  };

  void close(uint32_t thread, Open& open, size_t depth);

  TimelineBuilder& builder_;
  std::map<uint32_t, Open> threads_;
  std::unordered_map<uint32_t, uint32_t> brief_names_;  // texts, by those of the whole names
};

}  // namespace footfall
