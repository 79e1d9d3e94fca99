#pragma once

#include <array>

#include "memory/core/epochs.h"

namespace footfall {

// What the links of a batch say about the touches that are not the first of their visit.
struct ShortReuses {
  std::array<uint32_t, kMaxEpochVisits> counts{};  // by reuse distance
  // Each touch's level, as working_set.h defines it, at the place of its link. Beyond the level of
  // a block, it is only known to be beyond that.
  ZeroedArray<uint8_t> levels;
  // For each visit, which of its epoch's accesses made its first and its last touch.
  ZeroedArray<uint16_t> first_accesses;
  ZeroedArray<uint16_t> last_accesses;
};

// It needs no history, so many threads may call this at once on different batches.
void measure_short_reuses(const EpochBatch& batch, ShortReuses& out);

}  // namespace footfall
