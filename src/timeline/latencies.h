#pragma once

#include "timeline/report.h"

namespace footfall {

// A log-linear histogram of wake-up latencies, plus the worst cases, in bounded memory.
class Latencies {
 public:
  void add(const Wakeup& wakeup);
  WakeupLatency summary() const;

 private:
  std::vector<uint64_t> counts_;
  WakeupLatency all_;
};

}  // namespace footfall
