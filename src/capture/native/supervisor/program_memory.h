#pragma once

#include <sys/types.h>
#include <cstdint>

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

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
