// What /proc says of a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace footfall::native {

constexpr uint64_t kPageBytes = 4096;

constexpr uint64_t round_up(uint64_t value, uint64_t unit = kPageBytes) {
  return (value + unit - 1) / unit * unit;
}

// A line of /proc/PID/maps.
struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  int protection = 0;
  bool is_shared = false;
  uint64_t offset = 0;
  uint64_t inode = 0;
  std::string name;
  // Only smaps has these two.
  int advice = 0;  // MADV_HUGEPAGE or MADV_NOHUGEPAGE, if it has been given
  uint64_t page_bytes = kPageBytes;

  bool holds(uint64_t address) const { return start <= address && address < end; }
};

// `file` may be "smaps", which takes the kernel far longer.
std::vector<Mapping> mappings_of(pid_t tid, const char* file = "maps");
// Null if the address is in none of them.
const Mapping* mapping_at(const std::vector<Mapping>& mappings, uint64_t address);

std::set<pid_t> listed_threads(pid_t pid);

std::string proc_path(pid_t tid, const char* name);
// All of /proc/TID/NAME, or nothing if it cannot be read.
std::string read_proc_file(pid_t tid, const char* name);
// The number after `key` in a status file.
uint64_t status_value(const std::string& status, const char* key, int base);

}  // namespace footfall::native
