// Has the kernel copy a thread's registers and stack whenever it blocks or wakes another thread.
// That takes tracepoints, and so root. Above a certain rate the copying is paused for a part of the
// time, so that it neither slows the program much nor floods footfall.
#pragma once

#include <memory>
#include <vector>

#include "base/descriptor.h"
#include "capture/perf/ring.h"
#include "capture/timeline/snapshot.h"
#include "capture/timeline/tracefs.h"
#include "formats/perf/records.h"

namespace footfall {

class StackSampler {
 public:
  // Follows the next program that this thread starts. Throws an Error if the kernel refuses.
  explicit StackSampler(const TracefsInstance& tracefs);

  // Appends to `blocks` or to `wakeups`.
  void drain(int64_t now, std::vector<Snapshot>& blocks, std::vector<Snapshot>& wakeups);
  const perf::Event& event() const { return event_; }

 private:
  void keep_to_rate(int64_t now, size_t samples);

  perf::Event event_;
  uint16_t switch_id_;
  std::vector<Descriptor> files_;
  std::vector<std::unique_ptr<Ring>> rings_;
  double allowance_ = 0;  // the samples that may still be taken at once
  int64_t drained_at_ = 0;
  bool is_paused_ = false;
};

}  // namespace footfall
