// Turns the ticks of a trace.dat's pages into the times that `trace-cmd report` prints.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/perf/fields.h"

namespace footfall::tracedat {

class Clock {
 public:
  // Each of these takes the value of one of the file's options, and throws BadData.
  void read_date(perf::Fields value);        // DATE, from --date
  void read_offset(perf::Fields value);      // OFFSET, from --ts-offset
  void read_time_shift(perf::Fields value);  // TIME_SHIFT, from a guest's clock to its host's
  void read_tick_rate(perf::Fields value);   // TSC2NSEC

  bool has_tick_rate() const { return tick_factor_ != 0; }
  int64_t nanoseconds(uint64_t ticks, uint32_t cpu) const;

 private:
  // One comparison of the guest's clock with its host's.
  struct Sample {
    int64_t ticks = 0;
    int64_t offset = 0;
    int64_t scale = 1;
    uint32_t scale_shift = 0;
  };

  int64_t host_ticks(int64_t ticks, const std::vector<Sample>& samples) const;

  std::vector<std::vector<Sample>> samples_;  // by CPU, in the order of time
  bool interpolates_ = false;
  uint32_t tick_factor_ = 0;  // nanoseconds are ticks * factor >> shift
  uint32_t tick_shift_ = 0;
  int64_t offset_ns_ = 0;
};

}  // namespace footfall::tracedat
