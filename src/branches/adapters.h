// A branch trace as a profile and as a timeline, which have writers of their own.
#pragma once

#include "branches/listener.h"
#include "model/losses.h"
#include "model/samples.h"
#include "model/timeline.h"

namespace footfall {

// Each stack weighs the instructions that ran in it.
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

  // Gives the sink what the thread has run since it was last asked.
  Position& settle(const FlowThread& thread);

  const FlowFunctions& functions_;
  SampleCatalog& catalog_;
  SampleSink& sink_;
  uint32_t event_;
  uint64_t cut_calls_ = 0;
  std::vector<Position> positions_;                   // by thread
  std::vector<std::optional<LocationId>> locations_;  // by row
};

// Without true times, each instruction of any thread takes a nanosecond.
class FlowTimeline final : public FlowListener {
 public:
  // Its events are those of the sink's first host.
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
