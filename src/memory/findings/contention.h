// False sharing is one thread's or process's writes to some bytes of a cache line while another
// uses other bytes of it.
//
// The recorded order of threads is coarse, so how often a line changed hands in it says nothing.
// The logs keep only who used which bytes and how often, and the judgement says how often the line
// could have changed cores.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "model/accesses.h"

namespace footfall {

// The parts that the later half or more of some accesses have used. That tells a thread's own
// counters from those of others, which it only cleared at the start.
struct RecentParts {
  uint64_t previous = 0;
  uint64_t current = 0;

  // Adds accesses that take the total from `before` to `after`. Returns whether that has doubled.
  bool add(uint64_t parts, uint64_t before, uint64_t after) {
    const bool has_doubled = std::bit_width(after) > std::bit_width(before);
    if (has_doubled) *this = {current, 0};
    current |= parts;
    return has_doubled;
  }
  uint64_t all() const { return previous | current; }
};

// The writes or the reads of one cache line by one thread or process.
struct LineUser {
  // Fewer accesses than this say too little about which parts are usual, and fewer reads about
  // which parts are never read.
  static constexpr uint32_t kLeastTypical = 64;

  uint64_t parts = 0;  // those that it usually uses
  uint64_t count = 0;
  SiteId site = 0;     // of one of them
  HeldLocks locks;     // those that it held for all of them
  uint32_t party = 0;  // the thread or process
};

// Returns the locks that two sets of accesses have in common.
inline HeldLocks common_locks(HeldLocks a, HeldLocks b) {
  if (a == b) return a;
  for (uint16_t& lock : a.hashes) {
    const auto* const same = std::ranges::find_if(
        b.hashes, [lock](uint16_t other) { return (lock ^ other) <= HeldLocks::kShared; });
    lock = same != b.hashes.end() ? lock | *same : 0;
  }
  return a;
}

struct Contention {
  SiteId site = 0;
  SiteId rival = 0;  // of the accesses that contend most with its writes
  uint64_t writes = 0;
  uint64_t parties = 0;  // the most on one of its cache lines
  bool is_between_processes = false;
  std::vector<uint64_t> lines{};  // numbers that tell its cache lines apart
  // The writes beside another party's to the same bytes. Those are no fault, but they take time.
  uint64_t truly_shared_writes = 0;
  uint64_t stall_ns = 0;         // of `writes`; it is known only at the end
  std::set<uint32_t> writers{};  // the parties that made those writes
};

// Adds up the contended writes of one process image.
class ContentionSums {
 public:
  void add(const LineUser& writer, const LineUser& rival, uint64_t writes, uint64_t parties,
           uint64_t line);
  void add_truly_shared(const LineUser& writer, uint64_t writes);
  std::vector<Contention> take(bool is_between_processes);

 private:
  std::map<std::pair<SiteId, SiteId>, std::pair<Contention, std::set<uint64_t>>> sums_;
};

// A write is contended if another party's access to other parts of the line could precede it. This
// adds each writer's to the sums that `sums_of` gives. Both functions take indexes into `users`.
void judge_cache_line(uint64_t line, std::span<const LineUser> users,
                      const std::function<bool(size_t, size_t)>& may_overlap,
                      const std::function<ContentionSums&(size_t)>& sums_of);

}  // namespace footfall
