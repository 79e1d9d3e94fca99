// Finds the anonymous pages of one address space that are neither in memory nor swapped out.
#pragma once

#include <set>
#include <vector>

#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

// The program is stopped meanwhile, so a search takes a bounded time. It goes first to the pieces
// of memory that were not full at the last search, since most page faults come there.
class AbsentPageFinder {
 public:
  struct Stretch {
    uint64_t start = 0;
    uint64_t end = 0;
  };

  std::vector<Stretch> find(pid_t tid, std::vector<Mapping> mappings);

 private:
  std::set<uint64_t> full_pieces_;  // by their starts
};

}  // namespace footfall::native
