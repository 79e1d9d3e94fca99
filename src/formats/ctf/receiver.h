// Hands the decoder's events to a sink, once each, even if the decoder has to start again.
//
// The decoder sends all the events of one instant or none of them. So when it is run again on
// repaired traces, the events up to the last instant that the sink has had can simply be skipped.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/ctf/protocol.h"
#include "model/losses.h"

namespace footfall::ctf {

class Receiver {
 public:
  Receiver(TimelineSink& sink, Losses& losses) : sink_(sink), losses_(losses) {}

  // Returns what went wrong, if anything did. The sources' origins are filled in. A second call
  // must be for the same sources, after their repair.
  std::string merge(std::vector<Source>& sources);

  bool has_events() const { return has_events_; }

 private:
  using OpenGaps = std::map<std::pair<uint32_t, uint32_t>, int64_t>;  // by source and CPU

  void take(Record record, ByteReader& in);
  void take_event(const TimelineEvent& event);
  void give(TimelineEvent event);
  void resume();

  TimelineSink& sink_;
  Losses& losses_;
  Request request_{Request::Task::kMerge};
  std::vector<std::optional<uint32_t>> hosts_;  // the sink's numbers, by source

  // What the sink has had.
  bool has_events_ = false;
  std::optional<int64_t> given_until_;
  OpenGaps given_gaps_;
  uint64_t given_discarded_ = 0;

  // What the current run of the decoder has sent.
  bool is_skipping_ = false;
  OpenGaps skipped_gaps_;
  uint64_t discarded_ = 0;
};

}  // namespace footfall::ctf
