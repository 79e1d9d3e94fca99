#include "analysis/memory/hyperloglog.h"

#include <cmath>

#include "base/isa.h"

namespace footfall {

void HyperLogLog::merge(const HyperLogLog& other) {
  with_best_isa([ours = ranks_.data(), theirs = other.ranks_.data()](auto) {
    for (size_t i = 0; i < size_t{1} << kIndexBits; ++i) ours[i] = std::max(ours[i], theirs[i]);
  });
}

uint32_t HyperLogLog::estimate() const {
  // Summed as integers, so that every instruction set gives the same answer.
  uint64_t scaled_sum = 0;
  uint32_t empty = 0;
  with_best_isa([&](auto) {
    uint64_t sum = 0;
    uint16_t zeros = 0;
    for (const uint8_t rank : ranks_) sum += (1U << kMaxRank) >> rank;
    for (const uint8_t rank : ranks_) zeros += rank == 0 ? 1 : 0;
    scaled_sum = sum;
    empty = zeros;
  });
  constexpr double kRegisters = 1 << kIndexBits;
  constexpr double kAlpha = 0.7213 / (1 + 1.079 / kRegisters);
  double estimate =
      kAlpha * kRegisters * kRegisters * (1U << kMaxRank) / static_cast<double>(scaled_sum);
  if (estimate <= 2.5 * kRegisters && empty > 0)
    estimate = kRegisters * std::log(kRegisters / empty);
  return static_cast<uint32_t>(std::min<double>(std::round(estimate), UINT32_MAX));
}

}  // namespace footfall
