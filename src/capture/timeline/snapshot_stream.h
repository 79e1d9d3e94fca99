// Unwinds and names the stacks of snapshots, and turns the snapshots into timeline events. The
// records of the program's switches and mappings come in the same order of time as the snapshots,
// so each stack meets the code that was mapped at its moment.
#pragma once

#include <deque>

#include "capture/timeline/snapshot.h"
#include "capture/timeline/stream_merger.h"
#include "formats/perf/stack_builder.h"
#include "model/stack_text.h"

namespace footfall {

class SnapshotStream final : public EventStream {
 public:
  // `switches` describes the records that follow() gets. `sampled` is the event of the kernel's
  // copies, and `tracepoints` has their formats; both are null if there are none.
  SnapshotStream(StreamMerger& merger, const perf::Header& switches, const perf::Event* sampled,
                 perf::Tracepoints* tracepoints, const BinaryPlaces& places, Losses& losses);

  void append(std::vector<Snapshot>& snapshots);
  // Call this after the record has reached the merger.
  void follow(std::string_view record);

  int64_t next_time() override;
  void deliver_until(int64_t time) override;

 private:
  struct Thread {
    uint32_t id = 0;  // on the timeline, which may have the ids of another PID namespace
    int64_t last_switch = 0;
  };

  std::string_view stack_of(const Snapshot& snapshot);
  bool describe(const Snapshot& snapshot, TimelineEvent& event);

  StreamMerger& merger_;
  perf::Event switches_;
  perf::Tracepoints* tracepoints_;
  perf::Header header_;  // It has an event for probes, and then one for the kernel's copies.
  Catalog names_;
  SampleCatalog catalog_{names_};
  CodeMap code_;
  StackBuilder builder_{header_, code_, true};
  StackBuilder::Stack stack_;
  StackTexts texts_{catalog_, StackTexts::Purpose::kWaits};
  std::unordered_map<uint32_t, Thread> threads_;
  std::deque<Snapshot> waiting_;
};

}  // namespace footfall
