#include "timeline/calls.h"

#include <algorithm>
#include <bitset>
#include <span>
#include <utility>

#include "base/text.h"
#include "model/counts.h"
#include "model/samples.h"

namespace footfall {

namespace {

// Without these limits, a trace that lacks returns or region ends would use unbounded memory.
constexpr size_t kMostOpenCalls = 1 << 16;
constexpr size_t kMostOpenRegions = 1 << 10;

}  // namespace

Calls::Stack& Calls::stack_of(uint32_t thread) {
  if (thread >= stacks_.size()) stacks_.resize(thread + size_t{1});
  return stacks_[thread];
}

void Calls::call(uint32_t thread, uint32_t function, uint64_t address, int64_t time) {
  Stack& stack = stack_of(thread);
  if (stack.frames.size() == kMostOpenCalls) {
    while (!stack.frames.empty()) pop(thread, stack, time);
    ++overflows_;
  }
  if (function >= stack.is_open.size()) stack.is_open.resize(function + size_t{1});
  stack.frames.push_back(
      {function, !stack.is_open[function], address, time, scheduler_.read(thread, time)});
  stack.is_open[function] = true;
}

void Calls::leave(uint32_t thread, uint64_t address, int64_t time) {
  Stack& stack = stack_of(thread);
  size_t depth = stack.frames.size();
  while (depth > 0 && address != 0 && stack.frames[depth - 1].place != address) --depth;
  while (depth > 0 && stack.frames.size() >= depth) {
    const Frame& frame = stack.frames.back();
    if (stack.frames.size() > depth &&
        builder_.length(frame.start, std::max(time, frame.start)) > 0)
      ++missing_returns_[frame.row];
    pop(thread, stack, time);
  }
}

void Calls::pop(uint32_t thread, Stack& stack, int64_t time) {
  const Frame frame = stack.frames.back();
  stack.frames.pop_back();
  stack.is_open[frame.row] = !frame.is_outermost;
  time = std::max(time, frame.start);
  const uint64_t wall = builder_.length(frame.start, time);
  builder_.add_slice(Slice::Kind::kCall, thread, frame.start, time, frame.row, stack.frames.size());
  if (!stack.frames.empty()) stack.frames.back().callees_ns += wall;
  TimelineFunction& row = builder_.report.functions[frame.row];
  row.self_ns += wall - std::min(wall, frame.callees_ns);
  credit(thread, frame, time, row);
}

void Calls::begin_region(uint32_t thread, uint32_t region, int64_t time) {
  Stack& stack = stack_of(thread);
  if (stack.regions.size() == kMostOpenRegions) close_unended_regions(thread, stack, time);
  std::bitset<kMostOpenRegions> is_taken;
  for (const Frame& open : stack.regions) is_taken[open.place] = true;
  size_t depth = 0;
  while (is_taken[depth]) ++depth;
  stack.regions.push_back({region, std::ranges::count(stack.regions, region, &Frame::row) == 0,
                           depth, time, scheduler_.read(thread, time)});
  waits_.begin_region(time);
}

void Calls::end_region(uint32_t thread, uint32_t region, int64_t time) {
  std::vector<Frame>& regions = stack_of(thread).regions;
  const auto latest = std::ranges::find(regions.rbegin(), regions.rend(), region, &Frame::row);
  if (latest == regions.rend()) {
    if (builder_.holds(time)) ++stray_ends_[region];
    return;
  }
  close_region(thread, *latest, time);
  regions.erase(std::prev(latest.base()));
}

void Calls::close_region(uint32_t thread, const Frame& frame, int64_t time) {
  time = std::max(time, frame.start);
  builder_.add_slice(Slice::Kind::kRegion, thread, frame.start, time, frame.row, frame.place);
  credit(thread, frame, time, builder_.report.regions[frame.row]);
  waits_.end_region(thread, frame.is_outermost ? frame.row : kNoRow, frame.start, time);
}

void Calls::close_unended_regions(uint32_t thread, Stack& stack, int64_t time) {
  for (const Frame& frame : std::exchange(stack.regions, {})) {
    close_region(thread, frame, time);
    if (builder_.length(frame.start, std::max(time, frame.start)) > 0) ++unended_[frame.row];
  }
}

void Calls::credit(uint32_t thread, const Frame& frame, int64_t time, TimelineFunction& row) const {
  if (!frame.is_outermost) return;
  const uint64_t wall = builder_.length(frame.start, time);
  row.wall_ns += wall;
  if (wall > row.longest.length_ns) row.longest = {builder_.clipped(frame.start), wall, thread};

  const Scheduler::Reading now = scheduler_.read(thread, time);
  const TimeSplit& first = frame.reading.time;
  const TimeSplit spent{now.time.on_cpu_ns - first.on_cpu_ns,
                        now.time.runnable_ns - first.runnable_ns,
                        now.time.blocked_ns - first.blocked_ns};
  // If the kernel and user clocks are out of step, a thread can seem to call while off its CPU.
  const bool is_possible =
      std::max({spent.on_cpu_ns, spent.runnable_ns, spent.blocked_ns, spent.known_ns()}) <= wall;
  if (now.epoch == 0 || now.epoch != frame.reading.epoch || !is_possible) return;
  row.time.on_cpu_ns += spent.on_cpu_ns;
  row.time.runnable_ns += spent.runnable_ns;
  row.time.blocked_ns += spent.blocked_ns;
}

void Calls::waited(uint32_t thread, WaitCause cause, uint64_t nanoseconds) {
  if (thread >= stacks_.size()) return;
  const auto add = [&](const std::vector<Frame>& open, std::vector<TimelineFunction>& rows) {
    for (const Frame& frame : open) {
      if (frame.is_outermost) rows[frame.row].waits[cause] += nanoseconds;
    }
    if (!open.empty()) rows[open.back().row].own_waits[cause] += nanoseconds;
  };
  add(stacks_[thread].frames, builder_.report.functions);
  add(stacks_[thread].regions, builder_.report.regions);
}

uint32_t Calls::open_calls(uint32_t thread) {
  constexpr size_t kMostFrames = 128;  // the innermost
  if (thread >= stacks_.size() || stacks_[thread].frames.empty()) return 0;
  const std::span<const Frame> frames = stacks_[thread].frames;
  names_.resize(builder_.report.functions.size());
  std::vector<uint32_t> texts;
  for (const Frame& frame : frames.last(std::min(frames.size(), kMostFrames))) {
    uint32_t& name = names_[frame.row];
    if (name == 0) name = builder_.text(builder_.report.functions[frame.row].function.name);
    texts.push_back(name);
  }
  return builder_.stack(texts);
}

size_t Calls::end_thread(uint32_t thread, int64_t time) {
  if (thread >= stacks_.size()) return 0;
  Stack stack = std::exchange(stacks_[thread], {});
  const size_t open = std::ranges::count_if(
      stack.frames, [&](const Frame& frame) { return frame.start <= builder_.until; });
  while (!stack.frames.empty()) pop(thread, stack, time);
  close_unended_regions(thread, stack, time);
  return open;
}

size_t Calls::end_host(uint32_t host, int64_t time) {
  size_t open = 0;
  for (uint32_t thread = 0; thread < stacks_.size(); ++thread) {
    if (builder_.report.threads[thread].host == host) open += end_thread(thread, time);
  }
  return open;
}

void Calls::note_losses(Losses& losses) const {
  const std::vector<TimelineFunction>& regions = builder_.report.regions;
  for (const auto& [region, count] : stray_ends_)
    losses.add("unmatched-marker", describe_stray_end(regions[region].function.name), count);
  for (const auto& [region, count] : unended_) {
    losses.add("unended-region",
               "a call of the region " + excerpt(regions[region].function.name) +
                   " has no end, and counts for as long as it could be followed",
               count);
  }
  for (const auto& [function, count] : missing_returns_) {
    losses.add("missing-return",
               "a call of " + excerpt(builder_.report.functions[function].function.name) +
                   " had not returned when its caller did, as after a longjmp, an exception or a "
                   "switch of stacks. It counts until then, so its time may be wrong",
               count);
  }
  if (overflows_ > 0) {
    losses.add("cut-stack",
               "a thread had " + with_commas(kMostOpenCalls) +
                   " calls open at once, which were all ended there, so their times are too short",
               overflows_);
  }
}

}  // namespace footfall
