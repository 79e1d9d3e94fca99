#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace footfall {

using ThreadId = uint32_t;  // the kernel's, or 0 where a source has none

// The most threads and process images that an input may have alive at once.
constexpr size_t kMaxLiveThreads = 1 << 14;

// One address space: a process from its start, fork or exec to its exit or next exec.
struct ImageInfo {
  uint32_t pid = 0;
  std::vector<std::string> command;
};

}  // namespace footfall
