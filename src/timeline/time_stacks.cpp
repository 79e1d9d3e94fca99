#include "timeline/time_stacks.h"

#include <cmath>

namespace footfall {

namespace {

TimeStack time_stack(const TimelineReport& timeline, std::string_view threads, uint32_t stack,
                     ThreadState state, uint64_t nanoseconds) {
  TimeStack row{threads.empty() ? "[unknown]" : threads, {}, state, nanoseconds};
  for (const uint32_t frame : timeline.stacks[stack].frames)
    row.frames.emplace_back(timeline.texts[frame]);
  if (stack == 0) {
    row.frames = {row.threads, state == ThreadState::kBlocked   ? "[blocked]"
                               : state == ThreadState::kRunning ? "[running]"
                                                                : "[waiting for a core]"};
  }
  return row;
}

void add_active_time(const TimelineReport& timeline, std::vector<TimeStack>& stacks) {
  struct Sums {
    TimeSplit time;
    uint64_t sampled_ns = 0;
  };
  std::map<std::string_view, Sums> by_name;
  for (const TimelineThread& thread : timeline.threads) {
    by_name[thread.name].time.on_cpu_ns += thread.time.on_cpu_ns;
    by_name[thread.name].time.runnable_ns += thread.time.runnable_ns;
  }
  for (const Activity& sampled : timeline.sampled_stacks)
    by_name[timeline.texts[sampled.name]].sampled_ns += sampled.ns;
  for (const Activity& sampled : timeline.sampled_stacks) {
    const std::string& name = timeline.texts[sampled.name];
    Sums& left = by_name[name];
    // Samples are only ever scaled down. Time that has none, as in the kernel, stays apart.
    const double scale = std::min(
        1.0, static_cast<double>(left.time.on_cpu_ns) / static_cast<double>(left.sampled_ns));
    const uint64_t part = std::min<uint64_t>(left.time.on_cpu_ns,
                                             std::llround(static_cast<double>(sampled.ns) * scale));
    stacks.push_back(time_stack(timeline, name, sampled.stack, ThreadState::kRunning, part));
    left.time.on_cpu_ns -= part;
    left.sampled_ns -= sampled.ns;
  }
  for (const auto& [name, left] : by_name) {
    stacks.push_back(time_stack(timeline, name, 0, ThreadState::kRunning, left.time.on_cpu_ns));
    stacks.push_back(time_stack(timeline, name, 0, ThreadState::kRunnable, left.time.runnable_ns));
  }
}

}  // namespace

std::vector<TimeStack> time_stacks(const TimelineReport& timeline, StackTime time) {
  std::vector<TimeStack> stacks;
  stacks.reserve(timeline.waits.size());
  for (const Wait& wait : timeline.waits) {
    stacks.push_back(time_stack(timeline, timeline.texts[wait.thread_name], wait.stack,
                                ThreadState::kBlocked, wait.blocked_ns));
  }
  if (time == StackTime::kWall) add_active_time(timeline, stacks);
  std::erase_if(stacks, [](const TimeStack& stack) { return stack.ns == 0; });
  return stacks;
}

void add_as_samples(const std::vector<TimeStack>& stacks, const std::string& event,
                    SampleCatalog& catalog, SampleSink& sink) {
  const uint32_t event_id = catalog.intern(SampledEvent{event, "ns"});
  for (const TimeStack& stack : stacks) {
    StackId id = 0;
    for (const std::string_view frame : stack.frames) {
      const Place place{catalog.names().intern(Function{std::string(frame), "", ""}), {}};
      id = catalog.intern(StackNode{id, catalog.intern(Location{.frames = {place}})});
    }
    const uint32_t thread = catalog.intern(SampledThread{0, 0, std::string(stack.threads)});
    sink.add({.event = event_id, .thread = thread, .stack = id, .weight = stack.ns});
  }
}

}  // namespace footfall
