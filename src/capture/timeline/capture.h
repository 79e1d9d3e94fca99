// Records the timeline of the next program that this thread starts. This thread only copies the
// kernel's rings and the program's lanes (per-thread buffers) into rounds. Another decodes them.
#pragma once

#include <memory>

#include "capture/launch/program.h"
#include "capture/timeline/snapshot.h"
#include "model/abilities.h"
#include "model/losses.h"
#include "model/timeline.h"
#include "runtime/linux/lanes.h"
#include "symbols/binary_finder.h"

namespace footfall {

struct TimelineRound {
  std::vector<std::string> rings;
  std::vector<std::vector<runtime::LaneSlot>> lanes;
  std::vector<Snapshot> snapshots;
  size_t snapshot_bytes = 0;
  uint64_t slots = 0;
  int64_t complete_until = 0;
  int64_t drained_at = 0;

  size_t ring_bytes() const;
};

class TimelineCapture {
 public:
  // Uses the best kernel tracer that this user is allowed. Construct it before starting any thread.
  TimelineCapture(bool follows_all, bool shows_credentials);
  ~TimelineCapture();

  // Explains which kernel events are unavailable and why. It is empty if all are available.
  const std::string& shortfall() const;

  // Call this just before starting the program.
  Program::Launch launch();
  int milliseconds_to_next_drain() const;
  void drain(TimelineRound& round);
  // Stops the kernel tracer and drains for the last time.
  void stop(bool have_all_ended, TimelineRound& round);

  // The remaining methods are for the decoding thread, or for any thread while none is decoding.
  void connect(TimelineSink& sink, SampleCatalog& catalog, const BinaryPlaces& places,
               Losses& losses);
  // Samples that are added after a round must not be older than the previous round.
  SampleSink& samples();
  void decode(TimelineRound& round);
  // Returns the number of events.
  uint64_t finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::vector<Capability> probe_timeline();

}  // namespace footfall
