#pragma once

#include <array>
#include <span>
#include <vector>

#include "memory/core/epochs.h"
#include "memory/core/report.h"

namespace footfall {

// One thread's working set in windows of less than a block. It needs the level of every touch, and
// counts them a block at a time with vector code.
class SmallWindows {
 public:
  SmallWindows();

  // `levels` has one for each touch of the epoch.
  void add(const Epoch& epoch, const uint8_t* levels, std::span<const uint16_t> spills);

  // Returns a series for each size. `accesses` is the thread's total.
  std::vector<WorkingSetSeries> finish(uint64_t accesses);

 private:
  // A touch that is not the last of its access.
  struct Spill {
    uint16_t access;
    uint8_t level;
  };

  void count_block(size_t accesses);

  std::vector<WorkingSetSeries> series_;
  // For the current block: the level of each access's last touch, and the other touches as spills.
  alignas(64) std::array<uint8_t, kBlockAccesses> levels_{};
  std::vector<Spill> spills_;
};

}  // namespace footfall
