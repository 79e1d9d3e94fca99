// A timeline's blocked time, or all of its threads' time, by stack: the data of a flame graph.
#pragma once

#include "model/samples.h"
#include "timeline/report.h"

namespace footfall {

enum class StackTime : uint8_t { kBlocked, kWall };

struct TimeStack {
  std::string_view threads;              // their name
  std::vector<std::string_view> frames;  // outermost first
  ThreadState state{};
  uint64_t ns = 0;
};

// Wall time adds the samples, and sums to the threads' known time. Time with no stack is under the
// threads' name, as "[blocked]", "[running]" or "[waiting for a core]". The result refers to the
// report's texts.
std::vector<TimeStack> time_stacks(const TimelineReport& timeline, StackTime time);

// Gives the stacks to `sink` as samples of an event called `event`, so that they can be exported.
void add_as_samples(const std::vector<TimeStack>& stacks, const std::string& event,
                    SampleCatalog& catalog, SampleSink& sink);

}  // namespace footfall
