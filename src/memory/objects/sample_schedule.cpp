#include "memory/objects/sample_schedule.h"

#include <algorithm>
#include <utility>

namespace footfall {

bool SampleSchedule::advance(uint64_t instructions, uint64_t accesses, uint64_t block) {
  // Turns come less often as the execution gets longer.
  constexpr uint64_t kTurnsAtEachScale = 32;
  constexpr uint64_t kMostTicksBetweenTurns = 128;
  constexpr uint32_t kEnoughSamples = 8;
  instructions_ += instructions;
  accesses_ += accesses;
  if (instructions_ < interval_ && accesses_ < interval_ / 2) return false;

  Seen& seen = blocks_[block];
  seen.work += std::exchange(instructions_, 0) + std::exchange(accesses_, 0);
  ++seen.ticks;
  // The interval varies, so that it does not keep step with a loop.
  interval_ = kLeastInterval + (++ticks_ * 0x9e3779b97f4a7c15 >> 52);
  if (ticks_ < next_turn_) return seen.samples < kEnoughSamples && seen.ticks >= 2U << seen.samples;
  next_turn_ = ticks_ + std::clamp<uint64_t>(ticks_ / kTurnsAtEachScale, 3, kMostTicksBetweenTurns);
  return true;
}

void SampleSchedule::note(const CodeSample& sample) {
  ++samples_;
  // A block counts even where it was not measured, or one that never is would be tried forever.
  for (const SampledBlock& block : sample.blocks) {
    Seen& seen = blocks_[block.address];
    seen.samples += std::exchange(seen.last_sample, samples_) != samples_ ? 1 : 0;
  }
}

std::vector<BlockWeight> SampleSchedule::weights() const {
  std::vector<BlockWeight> all;
  for (const auto& [address, seen] : blocks_) {
    if (seen.work > 0) all.push_back({address, seen.work});
  }
  return all;
}

}  // namespace footfall
