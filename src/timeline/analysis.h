// Combines kernel and user-space events into one report. Each host's state is kept separately.
#pragma once

#include "timeline/advice.h"
#include "timeline/calls.h"
#include "timeline/code_names.h"
#include "timeline/processes.h"
#include "timeline/repeated_calls.h"
#include "timeline/sampled_stacks.h"

namespace footfall {

class TimelineAnalysis final : public TimelineSink, Scheduler::Listener {
 public:
  struct Options {
    // The time window to analyse, relative to the first event.
    std::optional<int64_t> since_ns;
    std::optional<int64_t> until_ns;
    bool keeps_slices = false;
    TimelineBuilder::Choice choice{};
  };

  TimelineAnalysis(Options options, NameFinder find_name);

  uint32_t host(const std::string& name) override;
  bool wants_fields() const override { return options_.keeps_slices; }
  void add(const TimelineEvent& event) override;
  void add_discarded(uint64_t events) override { builder_.report.discarded_events += events; }
  void note_own_recording() override { contents_.is_own_recording = true; }

  TimelineReport finish(Losses& losses);

 private:
  struct UserSpace {
    uint32_t open_gaps = 0;
    int64_t gap_start = 0;
  };

  void changed(const Scheduler::Change& change) override { waits_.follow(change); }
  void waited(const Scheduler::EndedWait& ended) override;
  void returned(const Scheduler::EndedCall& call) override { repeated_.add(call); }
  void ended(uint32_t thread, int64_t time) override;

  CodeNames::Process process_of(uint32_t thread) const;
  uint32_t region_row(std::string_view name);
  void add_kernel_event(const TimelineEvent& event);
  void add_snapshot(const TimelineEvent& event);
  void add_user_event(const TimelineEvent& event);
  void follow_user_gap(const TimelineEvent& event);

  Options options_;
  TimelineBuilder builder_;
  Scheduler scheduler_;
  WaitAnalysis waits_;
  RepeatedCalls repeated_;
  ProcessTree processes_;
  Calls calls_;
  SampledStacks sampled_;
  CodeNames names_;
  std::unordered_map<uint32_t, uint32_t> regions_;  // rows, by the index of the name
  std::vector<UserSpace> user_spaces_;              // by host
  bool has_begun_ = false;
  TimelineContents contents_;
};

}  // namespace footfall
