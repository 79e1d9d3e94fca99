// One thread's working set at every power-of-two window size, in one pass.
//
// Let t be the number of the thread's current access, and p that of its previous touch of the same
// cache line. The touch's level is the bit width of t ^ p. An aligned window of 2^k accesses has
// one touch with a level above k for each distinct cache line, so their count is its working set.
//
// The work can be partitioned by thread, and by time at any window boundary.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "memory/core/counts.h"
#include "memory/locality/hyperloglog.h"
#include "memory/locality/last_touches.h"
#include "memory/locality/short_reuses.h"
#include "memory/locality/small_windows.h"

namespace footfall {

// Windows of a block or more can also get a HyperLogLog estimate. Smaller ones are measured only if
// all of the thread's epochs have links.
class WorkingSet {
 public:
  explicit WorkingSet(bool estimates) : sketches_(estimates ? 1 : 0) {}

  // Takes a counted epoch. `numbers` are those of its cache lines in an index of that size.
  void add(const EpochBatch& batch, const Epoch& epoch, const ShortReuses& reuses,
           std::span<const uint32_t> numbers, size_t cache_line_count);

  ThreadWindows finish();

 private:
  // `levels` must have room for its padded size.
  void count_levels(std::span<uint8_t> levels);
  // Takes the level of each visit's first touch in the present block.
  void add_block(const Visits& visits, uint8_t* levels);
  void advance_to(uint64_t accesses);
  void close_large_windows(unsigned first_bits, unsigned last_bits);

  LastTouches last_touches_;
  uint64_t accesses_ = 0;
  std::unique_ptr<SmallWindows> small_ = std::make_unique<SmallWindows>();
  std::vector<WorkingSetSeries> series_;  // by log2 of the size
  // The current block's first touches by level.
  std::array<uint32_t, kFirstEverLevel + 1> levels_{};

  // Unfinished large windows, by log2 of size. A sketch covers only finished smaller windows.
  std::array<uint32_t, kFirstEverLevel> open_lines_{};
  std::vector<HyperLogLog> sketches_;
};

}  // namespace footfall
