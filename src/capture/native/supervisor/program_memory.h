#pragma once

#include <sys/types.h>
#include <cstdint>

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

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
};

std::vector<Mapping> mappings_of(pid_t tid);

// All of /proc/TID/NAME, or nothing if it cannot be read.
std::string read_proc_file(pid_t tid, const char* name);
// The number after `key` in a status file.
uint64_t status_value(const std::string& status, const char* key, int base);

// The memory of a traced process. It stays readable even if the process later forbids tracing.
class ProgramMemory {
 public:
  // Throws Error.
  explicit ProgramMemory(pid_t tid);

  // Fewer bytes where the memory ends.
  std::string read(uint64_t address, size_t bytes) const;
  std::string read_text(uint64_t address, size_t most_bytes) const;
  bool write(uint64_t address, std::string_view bytes) const;

  template <class Value>
  std::optional<Value> read(uint64_t address) const {
    Value value{};
    const bool is_whole =
        read(address, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value) ==
        sizeof value;
    return is_whole ? std::optional(value) : std::nullopt;
  }

  template <class Value>
  bool write_value(uint64_t address, const Value& value) const {
    return write(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }

 private:
  Descriptor file_;
};

}  // namespace footfall::native
