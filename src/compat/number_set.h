#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "memory/core/flat_map.h"

namespace footfall {

// Counts distinct addresses or cache lines exactly. A program's addresses are clustered, so each
// hash table slot holds a bitmap of 32 consecutive numbers.
class NumberSet {
 public:
  void add(std::span<const uint64_t> numbers) {
    masks_.reserve_more(numbers.size());
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (i + kPrefetchDistance < numbers.size())
        masks_.prefetch(numbers[i + kPrefetchDistance] / 32);
      masks_.slot(numbers[i] / 32).value |= 1U << numbers[i] % 32;
    }
  }

  // This scans the whole table.
  uint64_t count() {
    uint64_t sum = 0;
    for (const auto& slot : masks_.slots()) sum += std::popcount(slot.value);
    return sum;
  }

 private:
  FlatMap<uint64_t, 50> masks_;
};

}  // namespace footfall
