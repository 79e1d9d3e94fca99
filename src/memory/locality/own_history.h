#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>

#include "memory/locality/reuse_stack.h"

namespace footfall {

// Measures reuse distances among one thread's touches, which are all that its private caches see.
// A distance beyond `reach` is given as that, so older cache lines are forgotten from time to time.
class ThreadReuseHistory {
 public:
  explicit ThreadReuseHistory(uint32_t reach) : reach_(reach), whole_(std::in_place) {}
  // Starts from the image's `shared` history, for a thread that has so far been the only one.
  ThreadReuseHistory(uint32_t reach, const ReuseStack& shared, size_t cache_line_count);

  // It takes an epoch, and `distances` needs room for its padded() count.
  void measure(const DistinctLines& lines, uint32_t* distances);

 private:
  // It is empty unless its stamp is above base_, and then the difference is the line's position.
  struct Slot {
    uint32_t number;
    uint32_t stamp;
  };

  // Forgets all but these cache lines, which are given oldest first.
  void keep_only(std::span<const uint32_t> numbers);
  std::vector<uint32_t> newest() const;
  void measure_recent(const DistinctLines& lines, uint32_t* distances);
  void exchange_positions(std::span<const uint32_t> numbers, uint32_t* positions);
  uint32_t displace(Slot slot, uint32_t by);

  uint32_t reach_;
  ZeroedArray<uint64_t> seen_;  // a bit for each of the image's cache line numbers
  // While the image has few cache lines, this takes less memory than the members after it.
  std::optional<ReuseStack> whole_;
  LivePositions live_;
  ZeroedArray<uint32_t> numbers_;  // by position
  ZeroedArray<Slot> slots_;        // direct-mapped
  uint32_t base_ = 0;
  // The positions of the lines that have lost their slots. It is stale for one that has a slot.
  boost::unordered_flat_map<uint32_t, uint32_t> displaced_;
};

}  // namespace footfall
