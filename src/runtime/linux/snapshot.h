#pragma once

#include "runtime/event_names.h"

namespace footfall::runtime {

// An event's count, how long its thread ran, and how much of that it had a counter for.
struct CounterReading {
  uint64_t count;
  uint64_t enabled_ns;
  uint64_t running_ns;

  CounterReading& operator+=(const CounterReading& more) {
    count += more.count;
    enabled_ns += more.enabled_ns;
    running_ns += more.running_ns;
    return *this;
  }
};

// A thread's counters at one moment, or the difference between two.
struct Snapshot {
  uint64_t time_ns;
  uint64_t switches;
  // A bit for each event: it could not be read; its times are stale.
  uint32_t unread;
  uint32_t untimed;
  std::array<CounterReading, kMaxEvents> readings;

  // Becomes the difference from itself to `end`, for the first `events`.
  void close(const Snapshot& end, size_t events);
  // Moves on by such a difference, so as to leave it out.
  void skip(const Snapshot& difference, size_t events);
};

// The value and status of a difference, or of a sum of them. The note says what is wrong, if
// anything.
footfall_count settle(const CounterReading& reading, bool covers_all_cores);

constexpr const char* kUnread =
    "its counter could not be read; the program may have closed the file descriptor";
constexpr const char* kUntimed =
    "it lost its counter for a time that could not be measured; count fewer events at once";

}  // namespace footfall::runtime
