// A plain branch predictor, to tell branches that follow a pattern from those that do not. It is
// no processor's: those have longer histories.
#pragma once

#include <array>
#include <cstdint>

namespace footfall {

// Each branch chooses between its own bias and a table by the last 14 outcomes of all branches.
class BranchPredictor {
 public:
  bool mispredicts(uint32_t site, bool is_taken) {
    Own& own = own_[site % kEntries];
    int8_t& shared = by_history_[(site * kSpread >> 16 ^ history_) % kEntries];
    const bool own_is_wrong = (own.bias >= 0) != is_taken;
    const bool shared_is_wrong = (shared >= 0) != is_taken;
    const bool is_wrong = own.trust >= 0 ? own_is_wrong : shared_is_wrong;
    if (own_is_wrong != shared_is_wrong) nudge(own.trust, shared_is_wrong);
    nudge(own.bias, is_taken);
    nudge(shared, is_taken);
    history_ = (history_ << 1 | (is_taken ? 1 : 0)) % (1 << kHistoryBits);
    return is_wrong;
  }

  // An indirect branch, by the targets of the two before it; unless it has only ever had one.
  // `target` is not 0.
  bool mispredicts_target(uint32_t site, uint16_t target) {
    uint16_t& only = only_targets_[site % kEntries];
    if (only == 0) only = target;
    if (only == target) return false;
    only = UINT16_MAX;
    uint16_t& last = targets_[((site ^ path_) * kSpread) >> 16];
    const bool is_wrong = last != target;
    last = target;
    path_ = path_ << 16 | (target * kSpread) >> 16;
    return is_wrong;
  }

 private:
  static constexpr uint32_t kEntries = 1 << 16;
  static constexpr uint32_t kHistoryBits = 14;
  static constexpr uint32_t kSpread = 0x9e3779b1;

  struct Own {
    int8_t bias;
    int8_t trust;
  };

  // Counters run from -2 to 1.
  static void nudge(int8_t& counter, bool upwards) {
    constexpr std::array<int8_t, 8> kNext = {-2, -1, -2, 0, -1, 1, 0, 1};
    counter = kNext[(counter + 2) * 2 + (upwards ? 1 : 0)];
  }

  uint32_t history_ = 0;
  uint32_t path_ = 0;
  std::array<Own, kEntries> own_{};
  std::array<int8_t, kEntries> by_history_{};
  std::array<uint16_t, kEntries> only_targets_{};
  std::array<uint16_t, kEntries> targets_{};
};

}  // namespace footfall
