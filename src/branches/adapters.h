// Adapters that turn a branch trace into profile samples and into timeline events.
#pragma once

#include "branches/listener.h"
#include "model/losses.h"
#include "model/samples.h"
#include "model/timeline.h"

namespace footfall {

// The weight of each stack is the number of instructions that ran in it.
class FlowProfile final : public FlowListener {
 public:
  FlowProfile(const FlowFunctions& functions, SampleCatalog& catalog, SampleSink& sink);

  void enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from, const FlowBlock* to,
             uint32_t row) override;
  void leave(const FlowThread& thread) override;

  void note_losses(Losses& losses) const;

 private:
  struct Position {
    std::optional<uint32_t> thread;
    StackId stack = 0;
    uint64_t instructions = 0;
  };

  // Sends the sink one sample for the instructions that the thread has run since the last call.
  Position& flush(const FlowThread& thread);

  const FlowFunctions& functions_;
  SampleCatalog& catalog_;
  SampleSink& sink_;
  uint32_t event_;
  uint64_t cut_calls_ = 0;
  std::vector<Position> positions_;                   // by thread
  std::vector<std::optional<LocationId>> locations_;  // by row
};

// If the trace has no times in nanoseconds, each instruction of any thread counts as 1 ns.
class FlowTimeline final : public FlowListener {
 public:
  // All events are sent as those of the sink's host 0.
  FlowTimeline(const FlowFunctions& functions, TimelineSink& sink)
      : functions_(functions), sink_(sink) {}

  void enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from, const FlowBlock* to,
             uint32_t row) override;
  void leave(const FlowThread& thread) override;
  void run(const FlowThread& /*thread*/, const FlowBlock& block) override {
    instructions_ += block.instructions;
  }
  void tell(const FlowThread& thread, const Event& event) override;

  bool counts_instructions() const { return counts_instructions_; }

 private:
  TimelineEvent event_of(const FlowThread& thread, TimelineEvent::Kind kind);

  const FlowFunctions& functions_;
  TimelineSink& sink_;
  uint64_t instructions_ = 0;
  bool counts_instructions_ = false;
};

}  // namespace footfall
