#include "runtime/linux/snapshot.h"

namespace footfall::runtime {

void Snapshot::close(const Snapshot& end, size_t events) {
  // Times from the page and from the kernel can be a little out of step.
  const auto since = [](uint64_t start, uint64_t stop) -> uint64_t {
    return std::max<int64_t>(static_cast<int64_t>(stop - start), 0);
  };
  time_ns = end.time_ns - time_ns;
  switches = end.switches - switches;
  unread |= end.unread;
  untimed |= end.untimed;
  for (size_t i = 0; i < events; ++i) {
    CounterReading& reading = readings[i];
    const uint64_t running = since(reading.running_ns, end.readings[i].running_ns);
    const uint64_t enabled = since(reading.enabled_ns, end.readings[i].enabled_ns);
    reading = {end.readings[i].count - reading.count, std::max(enabled, running), running};
    if (running >= enabled) untimed &= ~(1U << i);  // no time is needed, then
  }
}

void Snapshot::skip(const Snapshot& difference, size_t events) {
  time_ns += difference.time_ns;
  switches += difference.switches;
  unread |= difference.unread;
  for (size_t i = 0; i < events; ++i) readings[i] += difference.readings[i];
}

footfall_count settle(const CounterReading& reading, bool covers_all_cores) {
  if (reading.running_ns >= reading.enabled_ns) return {"", reading.count, FOOTFALL_COUNTED, ""};
  if (!covers_all_cores) {
    return {"", 0, FOOTFALL_UNAVAILABLE,
            "only one kind of core can count it, and it was not counted all the time; pin the "
            "program to those cores with taskset"};
  }
  if (reading.running_ns == 0) {
    return {"", 0, FOOTFALL_UNAVAILABLE,
            "other events had the counters all that time; count fewer events at once"};
  }
  const double scaled = static_cast<double>(reading.count) *
                        static_cast<double>(reading.enabled_ns) /
                        static_cast<double>(reading.running_ns);
  return {"", static_cast<uint64_t>(std::min(scaled + 0.5, 0x1p63)), FOOTFALL_SCALED,
          "scaled up from part of the time; count fewer events at once for exact values"};
}

}  // namespace footfall::runtime
