#pragma once

#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/epochs.h"
#include "memory/findings/contention.h"
#include "memory/findings/thread_segments.h"

namespace footfall {

// Finds false sharing between the threads of one process image. A cache line is judged at the end,
// and whenever it is used after a barrier, for what happened before that.
class ThreadSharing {
 public:
  SegmentTracker& segments() { return segments_; }

  // Takes the numbers of the cache lines that add() will get next, kMaxEpochVisits at most.
  void prefetch(ThreadId thread, std::span<const uint32_t> numbers);
  // Takes a counted epoch. `numbers` are those of its cache lines.
  void add(const Epoch& epoch, std::span<const Traffic> all, const uint32_t* numbers);

  std::vector<Contention> finish();

 private:
  // One thread segment's writes or reads of a cache line, either under locks or not.
  struct User {
    uint64_t parts;
    uint32_t total;    // It stops growing when it is full.
    uint32_t pending;  // those that have not been judged
    SiteId site;
    SegmentId segment : 31;  // It is 0 if there is no user.
    uint32_t is_locked : 1;
    uint32_t barrier;  // the last that its thread had passed at the pending ones
    HeldLocks locks;
    uint32_t recent;  // an index into recent_, which is not 0 once the total is typical
    uint32_t next;    // the index in others_ of the line's next user, or 0
  };

  User* user_for(uint32_t number, const Traffic& traffic, SegmentTracker::Position position,
                 bool is_locked);
  void add_to(User& user, const Traffic& traffic);
  User* next_of(const User& user) { return user.next != 0 ? &others_[user.next] : nullptr; }
  void judge(uint32_t number);
  void drop_users(uint32_t number);

  SegmentTracker segments_;
  ZeroedArray<User> latest_;  // by cache line number
  ZeroedArray<User> others_;
  std::vector<uint32_t> free_others_;
  ZeroedArray<RecentParts> recent_;
  std::vector<uint32_t> free_recent_;
  std::vector<uint32_t> shared_lines_;  // those that have had several users
  std::vector<bool> is_shared_;
  std::vector<LineUser> judged_;  // These two are scratch space.
  std::vector<SegmentId> judged_segments_;
  ContentionSums sums_;
};

}  // namespace footfall
