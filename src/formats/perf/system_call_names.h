#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace footfall::perf {

// The names of one architecture's system calls, from libseccomp's tables.
class SystemCallNames {
 public:
  // `architecture` is as `uname -m` prints it, or empty if it is not known.
  explicit SystemCallNames(const std::string& architecture = "");

  // A call that the tables lack is named by its number, as "syscall 999".
  const std::string& of(int32_t number);

 private:
  uint32_t table_;
  std::unordered_map<int32_t, std::string> names_;
};

}  // namespace footfall::perf
