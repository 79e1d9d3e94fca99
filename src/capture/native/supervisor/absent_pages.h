// Finds the anonymous pages of one address space that are neither in memory nor swapped out.
#pragma once

#include <map>
#include <vector>

#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

// The program is stopped meanwhile, so a search takes a bounded time. It reads memory in pieces.
// Most page faults come in those that are new, mostly absent or changing, so one pass is for them.
// A second pass takes the settled pieces in turn.
class AbsentPageFinder {
 public:
  struct Stretch {
    uint64_t start = 0;
    uint64_t end = 0;
  };

  std::vector<Stretch> find(pid_t tid, const std::vector<Mapping>& mappings);
  // Learns which pieces are settled while the program still runs, and so may take longer.
  void read_ahead(pid_t tid, const std::vector<Mapping>& mappings);

 private:
  struct Reading {
    uint64_t search = 0;
    int64_t absent = 0;  // pages
    bool is_settled = false;
  };

  std::vector<Stretch> search(pid_t tid, const std::vector<Mapping>& mappings, int64_t lively_cost);

  std::map<uint64_t, Reading> readings_;  // the last of each piece, by its start
  uint64_t searches_ = 0;
};

}  // namespace footfall::native
