#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace footfall {

using ThreadId = uint32_t;  // the kernel's, or 0 where a source has none

// The most threads and process images that an input may have alive at once.
constexpr size_t kMaxLiveThreads = 1 << 14;

// The numbers are part of the .ffr format.
enum class TimeUnit : uint8_t { kNone, kMicroseconds, kCycles };

// What an execution's times are. The numbers are part of the .ffr format.
enum class FlowClock : uint8_t {
  kBatches,      // nanoseconds since 1970, under instrumentation: they give only the order
  kNanoseconds,  // of a hardware trace
  kTicks,        // the same, where the time stamp counter's rate is unknown
};

// Added to a CPU's number, it stands for all threads there, in a trace that cannot tell them apart.
constexpr ThreadId kThreadOfCpu = 1U << 31;

// One address space: a process from its start, fork or exec to its exit or next exec.
struct ImageInfo {
  uint32_t pid = 0;
  std::vector<std::string> command;

  // What its source knows of each access.
  TimeUnit time_unit = TimeUnit::kMicroseconds;
  bool has_sizes = true;  // if not, each is one byte
  bool has_instruction_addresses = true;

  bool is_branch_trace = false;  // an execution with no accesses
  FlowClock clock = FlowClock::kBatches;
  // Where it stands among all the images, if they are not all read in order by one reader.
  uint32_t input = 0;
  uint64_t number = 0;

  auto place() const { return std::pair(input, number); }
};

}  // namespace footfall
