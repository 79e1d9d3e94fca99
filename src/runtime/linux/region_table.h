// The memory file in which a program's markers leave their counts for `footfall stat`. Each thread
// has rows of its own, which are up to date after every region, so nothing is lost when a process
// is killed, and no thread waits for another.
#pragma once

#include <atomic>

#include "runtime/linux/snapshot.h"
#include "runtime/requests.h"

namespace footfall::runtime {

constexpr const char* kTableVariable = "FOOTFALL_REGIONS";
constexpr const char* kTableFileName = "footfall-regions";

// It changes with the layout, since the library and the command may be of different releases.
constexpr uint64_t kTableMagic = 0x316c6261'74666666;

using RegionName = FixedText<FOOTFALL_MAX_REGION_NAME_BYTES + 1>;

struct alignas(64) RegionRow {
  std::atomic<uint32_t> is_named;
  // A bit for each event.
  uint32_t failed;
  uint32_t user_only;
  uint32_t from_usage;
  uint32_t on_some_cores;

  uint64_t calls;  // that have ended
  uint64_t unended;
  uint64_t stray_ends;
  uint64_t elapsed_ns;
  std::array<CounterReading, kMaxEvents> readings;
  RegionName name;
};

// The rows follow.
struct alignas(64) RegionTable {
  uint64_t magic;
  uint64_t room;  // in rows
  EventList events;
  std::atomic<uint64_t> rows_taken;  // may pass the room
  std::atomic<uint64_t> dropped_markers;
  std::atomic<uint32_t> explained;        // a bit for each event
  std::array<Note, kMaxEvents> problems;  // the first that each has had

  RegionRow* rows() { return reinterpret_cast<RegionRow*>(this + 1); }
};

}  // namespace footfall::runtime
