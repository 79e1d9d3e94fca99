// A simple branch predictor that separates branches that follow a pattern from those that do not.
// It models no real processor: real predictors keep longer histories.
#pragma once

#include <array>
#include <cstdint>

namespace footfall {

// A tournament predictor: each branch uses its own bias or a gshare table of 14 bits of history.
class BranchPredictor {
 public:
  bool mispredicts(uint32_t site, bool is_taken) {
    Local& local = local_[site % kEntries];
    int8_t& global = by_history_[(site * kHashFactor >> 16 ^ history_) % kEntries];
    const bool local_is_wrong = (local.bias >= 0) != is_taken;
    const bool global_is_wrong = (global >= 0) != is_taken;
    const bool is_wrong = local.chooser >= 0 ? local_is_wrong : global_is_wrong;
    if (local_is_wrong != global_is_wrong) train(local.chooser, global_is_wrong);
    train(local.bias, is_taken);
    train(global, is_taken);
    history_ = (history_ << 1 | (is_taken ? 1 : 0)) % (1 << kHistoryBits);
    return is_wrong;
  }

  // Predicts an indirect branch from the two previous indirect targets, unless the branch has only
  // ever had one target. `target` must not be 0.
  bool mispredicts_target(uint32_t site, uint16_t target) {
    uint16_t& only = only_targets_[site % kEntries];
    if (only == 0) only = target;
    if (only == target) return false;
    only = UINT16_MAX;
    uint16_t& last = targets_[((site ^ path_) * kHashFactor) >> 16];
    const bool is_wrong = last != target;
    last = target;
    path_ = path_ << 16 | (target * kHashFactor) >> 16;
    return is_wrong;
  }

 private:
  static constexpr uint32_t kEntries = 1 << 16;
  static constexpr uint32_t kHistoryBits = 14;
  static constexpr uint32_t kHashFactor = 0x9e3779b1;

  struct Local {
    int8_t bias;
    int8_t chooser;
  };

  // The counters saturate at -2 and 1.
  static void train(int8_t& counter, bool upwards) {
    constexpr std::array<int8_t, 8> kNext = {-2, -1, -2, 0, -1, 1, 0, 1};
    counter = kNext[(counter + 2) * 2 + (upwards ? 1 : 0)];
  }

  uint32_t history_ = 0;
  uint32_t path_ = 0;
  std::array<Local, kEntries> local_{};
  std::array<int8_t, kEntries> by_history_{};
  std::array<uint16_t, kEntries> only_targets_{};
  std::array<uint16_t, kEntries> targets_{};
};

}  // namespace footfall
