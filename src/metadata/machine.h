#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace footfall {

struct MachineCache {
  uint32_t level = 0;
  uint64_t size_bytes = 0;
  uint32_t ways = 0;  // 0 if the kernel does not say
  uint32_t line_bytes = 0;
  bool operator==(const MachineCache&) const = default;
};

// What bears on a program's speed. It has no host or user name, so that a report can be shared.
struct Machine {
  std::string cpu;
  std::string architecture;
  std::string kernel;
  uint32_t cores = 0;
  uint64_t memory_bytes = 0;
  std::vector<MachineCache> caches;      // the first CPU's data caches, nearest first
  std::string transparent_huge_pages{};  // "always", "madvise" or "never"; empty if unknown
};

Machine this_machine();

// From a folder laid out like /sys/devices/system/cpu/cpu0/cache.
std::vector<MachineCache> read_caches(const std::string& folder);

// The cores that this process may run on.
uint32_t usable_cores();

}  // namespace footfall
