#pragma once

#include "timeline/report.h"

namespace footfall {

// Percentiles and the worst cases, in memory that does not grow with their number.
class Latencies {
 public:
  void add(const Wakeup& wakeup);
  WakeupLatency summary() const;

 private:
  std::vector<uint64_t> counts_;
  WakeupLatency all_;
};

}  // namespace footfall
