#include "memory/locality/hyperloglog.h"

#include <cmath>

#include "base/isa.h"

namespace footfall {

namespace {

double bias_correction(size_t registers) {
  if (registers <= 64) return registers == 16 ? 0.673 : registers == 32 ? 0.697 : 0.709;
  return 0.7213 / (1 + 1.079 / static_cast<double>(registers));
}

}  // namespace

double hll::estimate(std::span<const uint8_t> ranks) {
  // The sum uses integers, so that every instruction set gives the same answer.
  uint64_t scaled_sum = 0;
  uint32_t empty = 0;
  with_best_isa([&scaled_sum, &empty, ranks](auto) {
    uint64_t sum = 0;
    uint32_t zeros = 0;
    for (const uint8_t rank : ranks) sum += (1U << kMaxRank) >> rank;
    for (const uint8_t rank : ranks) zeros += rank == 0 ? 1 : 0;
    scaled_sum = sum;
    empty = zeros;
  });
  const auto registers = static_cast<double>(ranks.size());
  const double raw = bias_correction(ranks.size()) * registers * registers * (1U << kMaxRank) /
                     static_cast<double>(scaled_sum);
  return raw <= 2.5 * registers && empty > 0 ? registers * std::log(registers / empty) : raw;
}

void HyperLogLog::merge(const HyperLogLog& other) {
  with_best_isa([ours = ranks_.data(), theirs = other.ranks_.data()](auto) {
    for (size_t i = 0; i < size_t{1} << kIndexBits; ++i) ours[i] = std::max(ours[i], theirs[i]);
  });
}

uint32_t HyperLogLog::estimate() const {
  return static_cast<uint32_t>(std::min<double>(std::round(hll::estimate(ranks_)), UINT32_MAX));
}

}  // namespace footfall
