#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace footfall {

using ThreadId = uint32_t;  // the kernel's, or 0 where a source has none

// The most threads and process images that an input may have alive at once.
constexpr size_t kMaxLiveThreads = 1 << 14;

// The numbers are part of the .ffr format.
enum class TimeUnit : uint8_t { kNone, kMicroseconds, kCycles };

// One address space: a process from its start, fork or exec to its exit or next exec.
struct ImageInfo {
  uint32_t pid = 0;
  std::vector<std::string> command;

  // What its source knows of each access.
  TimeUnit time_unit = TimeUnit::kMicroseconds;
  bool has_sizes = true;  // if not, each is one byte
  bool has_instruction_addresses = true;
};

}  // namespace footfall
