// False sharing between processes that map the same memory. Each image keeps a log by itself, so
// images can be analysed apart, and the logs are judged together at the end.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "memory/core/epochs.h"
#include "memory/findings/contention.h"

namespace footfall {

// Times are as in AccessBatch.
struct Period {
  uint64_t start = 0;
  uint64_t end = 0;
};

// One image's writes or reads of a cache line in a shared mapping.
struct SharedLineUse {
  uint64_t line = 0;  // as in Traffic
  LineUser user;
  Period time;            // that of its later half or more
  uint64_t barriers = 0;  // a bit for how many the image had passed, modulo a period
};

struct SharedMemoryUses {
  Period life;
  std::vector<Period> pauses;  // the longest in its use of shared memory, in order
  std::vector<SharedLineUse> lines;
};

class SharedMemoryLog {
 public:
  void follow(const Ordering& ordering);
  // Takes a counted epoch that has traffic.
  void add(const Epoch& epoch, std::span<const Traffic> traffic);

  // Returns only the busiest lines.
  SharedMemoryUses finish();

 private:
  struct Entry {
    SharedLineUse use;
    RecentParts recent;
    uint64_t doubled_at = 0;
  };

  void keep_busiest(size_t most);
  void keep_longest_pauses(size_t most);

  Period life_;
  uint64_t last_use_ = 0;
  std::vector<Period> pauses_;
  uint64_t barriers_ = 0;
  boost::unordered_flat_map<std::pair<uint64_t, bool>, Entry> entries_;  // by line and is_write
};

// Returns the contended writes of each of the images.
std::vector<std::vector<Contention>> judge_shared_memory(
    std::span<const SharedMemoryUses* const> images);

}  // namespace footfall
