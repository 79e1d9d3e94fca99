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
#include <span>
#include <vector>

#include "memory/core/counts.h"
#include "memory/core/touches.h"
#include "memory/locality/hyperloglog.h"
#include "memory/locality/last_touches.h"

namespace footfall {

// Windows of at least 2^kBlockBits accesses also get a HyperLogLog estimate.
constexpr unsigned kBlockBits = 12;

class WorkingSet {
 public:
  explicit WorkingSet(LastTouches last_touches);

  // `numbers` and `cache_line_count` are as for ReuseStack::measure().
  void add(const TouchRun& run, const RunLinks& links, std::span<const uint32_t> numbers,
           size_t cache_line_count);

  ThreadWindows finish();

 private:
  // Small windows are counted a block of accesses at a time, with vector code.
  static constexpr size_t kBlockAccesses = size_t{1} << kBlockBits;

  // A touch that is not the last of its access.
  struct Spill {
    uint16_t access;
    uint8_t level;
  };

  void add_to_block(const TouchRun& run, const uint16_t* times, const uint8_t* levels, size_t begin,
                    size_t end);
  void count_small_windows(size_t accesses);
  void close_large_windows(unsigned first_bits, unsigned last_bits);
  WorkingSetSeries& series(unsigned bits);

  LastTouches last_touches_;
  uint64_t accesses_ = 0;  // before the run that is being added
  std::vector<WorkingSetSeries> series_;

  // For the current block: the level of each access's last touch, and the other touches as spills.
  alignas(64) std::array<uint8_t, kBlockAccesses> levels_{};
  std::vector<Spill> spills_;
  std::array<uint32_t, kFirstEverLevel + 1> high_levels_{};  // touches by level, above kBlockBits

  // Unfinished large windows, by log2 of size. A sketch covers only finished smaller windows.
  std::array<uint32_t, kFirstEverLevel> open_lines_{};
  std::vector<HyperLogLog> sketches_;
};

}  // namespace footfall
