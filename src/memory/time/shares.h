#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace footfall {

// Divides a whole number in proportion to whole weights, of which some must not be 0. The parts add
// up to it. What rounding leaves over goes to the first of the heaviest.
inline std::vector<uint64_t> divide_among(uint64_t whole, std::span<const uint64_t> weights) {
  __uint128_t sum = 0;
  for (const uint64_t weight : weights) sum += weight;
  std::vector<uint64_t> parts(weights.size());
  uint64_t left = whole;
  size_t heaviest = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    left -= parts[i] = __uint128_t{whole} * weights[i] / sum;
    if (weights[i] > weights[heaviest]) heaviest = i;
  }
  parts[heaviest] += left;
  return parts;
}

}  // namespace footfall
