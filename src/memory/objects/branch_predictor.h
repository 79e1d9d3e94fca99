#pragma once

#include <array>
#include <cstdint>

#include "base/zeroed_array.h"

namespace footfall {

// Foresees which block follows a branch, from its address and from two lengths of history. It sees
// only samples, and a real one has seen everything. So what is new to it is never a misprediction.
class BranchPredictor {
 public:
  // Returns whether the branch that ends at `from` was mispredicted, and learns from it.
  bool follow(uint64_t from, uint64_t to) {
    const auto target = static_cast<uint16_t>(to * kMixer >> 48);
    bool is_wrong = false;
    for (size_t table = 0; table < kHistoryMasks.size(); ++table) {
      const uint64_t hash = ((history_ & kHistoryMasks[table]) * kMixer + from + table) * kMixer;
      const uint64_t mixed = (hash ^ hash >> 32) * kMixer;
      Entry& entry = entries_[mixed >> (64 - kIndexBits)];
      const auto tag = static_cast<uint8_t>(mixed >> 32 | 1);
      if (entry.tag != tag) {
        entry = {target, tag, 1};
        continue;
      }
      if (table == 0 || entry.confidence > 0) is_wrong = entry.target != target;
      if (entry.target == target) {
        entry.confidence += entry.confidence < kFullConfidence ? 1 : 0;
      } else if (entry.confidence > 0) {
        --entry.confidence;
      } else {
        entry.target = target;
      }
    }
    history_ = history_ << 2 ^ target >> 12;
    return is_wrong;
  }

 private:
  struct Entry {
    uint16_t target;
    uint8_t tag;  // It is 0 in an empty entry.
    uint8_t confidence;
  };

  static constexpr unsigned kIndexBits = 15;
  static constexpr uint8_t kFullConfidence = 3;
  static constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  static constexpr std::array<uint64_t, 3> kHistoryMasks{0, 0xffff, UINT64_MAX};

  ZeroedArray<Entry> entries_{size_t{1} << kIndexBits};
  uint64_t history_ = 0;
};

}  // namespace footfall
