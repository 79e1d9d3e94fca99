#include "branches/adapters.h"

#include <utility>

#include "base/text.h"

namespace footfall {

namespace {

// A thread with no tid gets one from this base, which is above any that Linux assigns.
constexpr uint32_t kFirstSyntheticTid = 10'000'000;

std::string_view program_of(const FlowThread& thread) {
  return thread.image->command.empty() ? "" : base_name(thread.image->command[0]);
}

}  // namespace

FlowProfile::FlowProfile(const FlowFunctions& functions, SampleCatalog& catalog, SampleSink& sink)
    : functions_(functions),
      catalog_(catalog),
      sink_(sink),
      event_(catalog.intern(SampledEvent{"traced-instructions", "events"})) {}

FlowProfile::Position& FlowProfile::flush(const FlowThread& thread) {
  if (thread.number >= positions_.size()) positions_.resize(thread.number + size_t{1});
  Position& position = positions_[thread.number];
  if (!position.thread)
    position.thread = catalog_.intern(
        SampledThread{thread.image->pid, thread.tid, std::string(program_of(thread))});
  const uint64_t before = std::exchange(position.instructions, thread.instructions);
  if (thread.instructions > before)
    sink_.add({event_, *position.thread, position.stack, before, thread.instructions - before});
  return position;
}

void FlowProfile::enter(const FlowThread& thread, Arrival /*arrival*/, const FlowBlock* /*from*/,
                        const FlowBlock* /*to*/, uint32_t row) {
  if (row >= locations_.size()) locations_.resize(functions_.rows.size());
  std::optional<LocationId>& location = locations_[row];
  if (!location) {
    Function function = functions_.rows[row].function;
    function.name = shown_name(function);
    location = catalog_.intern(Location{.frames = {{catalog_.names().intern(function), {}}}});
  }
  cut_calls_ += thread.depth >= kMaxSampleFrames ? 1 : 0;
  Position& position = flush(thread);
  if (thread.depth < kMaxSampleFrames)
    position.stack = catalog_.intern(StackNode{position.stack, *location});
}

void FlowProfile::leave(const FlowThread& thread) {
  Position& position = flush(thread);
  if (thread.depth < kMaxSampleFrames) position.stack = catalog_.stacks()[position.stack].caller;
}

void FlowProfile::note_losses(Losses& losses) const {
  if (cut_calls_ > 0)
    losses.add("cut-stack",
               "a call was more than " + with_commas(kMaxSampleFrames) +
                   " deep, and counts for its caller at that depth",
               cut_calls_);
}

TimelineEvent FlowTimeline::event_of(const FlowThread& thread, TimelineEvent::Kind kind) {
  const bool has_time = thread.image->clock == FlowClock::kNanoseconds && thread.time;
  counts_instructions_ |= !has_time;
  return {.kind = kind,
          .is_user = true,
          .time_ns = static_cast<int64_t>(has_time ? *thread.time : instructions_),
          .tid = thread.tid != 0 && thread.tid < kThreadOfCpu ? thread.tid
                                                              : kFirstSyntheticTid + thread.number,
          .pid = thread.image->pid,
          .thread_name = program_of(thread)};
}

void FlowTimeline::enter(const FlowThread& thread, Arrival /*arrival*/, const FlowBlock* /*from*/,
                         const FlowBlock* /*to*/, uint32_t row) {
  const Function& function = functions_.rows[row].function;
  TimelineEvent event = event_of(thread, TimelineEvent::Kind::kCall);
  const std::string name = function.name.empty() ? shown_name(function) : "";
  event.text = name.empty() ? function.name : name;
  event.detail = function.module;
  event.address = row + 1;
  sink_.add(event);
}

void FlowTimeline::leave(const FlowThread& thread) {
  sink_.add(event_of(thread, TimelineEvent::Kind::kReturn));
}

void FlowTimeline::tell(const FlowThread& thread, const Event& event) {
  if (event.kind != EventKind::kFlowBreak ||
      event.values[0] != static_cast<uint64_t>(FlowBreak::kLost))
    return;
  TimelineEvent mark = event_of(thread, TimelineEvent::Kind::kMark);
  mark.text = "trace lost";
  mark.detail = event.text;
  sink_.add(mark);
}

}  // namespace footfall
