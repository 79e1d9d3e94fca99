// The file in memory that a command of footfall's shares with the program. A variable gives it as
// "FD:INODE:PID": it is inherited, or else found among that process's.
#pragma once

#include <cstdint>

namespace footfall::runtime {

// footfall keeps the file at this descriptor, unless that is taken.
constexpr int kSharedFileFd = 100;

class SharedFile {
 public:
  // False if the process is not under that command.
  bool find(const char* variable);
  // For a process whose environment was emptied: looks for the memory file of that name in its
  // ancestors. It takes only the same user's.
  bool find_in_ancestors(const char* name);
  // All that follows the offset, if `bytes` is 0. Null if the file cannot be reached.
  void* map(uint64_t offset = 0, uint64_t bytes = 0) const;

 private:
  void* map_from(long fd, uint64_t offset, uint64_t bytes) const;

  uint64_t fd_ = 0;
  uint64_t inode_ = 0;
  uint64_t pid_ = 0;
};

}  // namespace footfall::runtime
