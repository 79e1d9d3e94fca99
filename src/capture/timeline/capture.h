// Records the timeline of the next program that this thread starts. That thread only empties the
// kernel's rings and the program's lanes into rounds; another decodes those.
#pragma once

#include <memory>

#include "capture/launch/program.h"
#include "model/abilities.h"
#include "model/losses.h"
#include "model/timeline.h"
#include "runtime/linux/lanes.h"
#include "symbols/binary_finder.h"

namespace footfall {

struct TimelineRound {
  std::vector<std::string> rings;
  std::vector<std::vector<runtime::LaneSlot>> lanes;
  uint64_t slots = 0;
  int64_t complete_until = 0;
  int64_t drained_at = 0;

  size_t ring_bytes() const;
};

class TimelineCapture {
 public:
  // With as much of the kernel's half as this user may have. Make it before any thread.
  explicit TimelineCapture(bool follows_all);
  ~TimelineCapture();

  // Why it has less than everything; or nothing.
  const std::string& shortfall() const;

  // Call it just before the start.
  Program::Launch launch();
  int milliseconds_to_next_drain() const;
  void drain(TimelineRound& round);
  // The last drain.
  void stop(bool have_all_ended, TimelineRound& round);

  // The rest is for the thread that decodes, or for when there is none.
  void connect(TimelineSink& sink, SampleCatalog& catalog, BinaryPlaces places, Losses& losses);
  // Those that it gets after a round must not be older than the round before.
  SampleSink& samples();
  void decode(TimelineRound& round);
  // Returns the number of events.
  uint64_t finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::vector<Ability> probe_timeline();

}  // namespace footfall
