// Predicts how fast the program was running when the latest burst began, from its warm-up.
//
// A burst begins at a random moment, so the chance that it begins at some access depends on the
// pace just there. It must count accesses in inverse proportion, wherever the counting then falls.
#pragma once

#include <cstdint>
#include <vector>

#include "model/code_sample.h"

namespace footfall {

class PaceMeter {
 public:
  // Call this after each gap.
  void restart();
  // Takes a probe of the warm-up, with the time of each of its blocks and the stall of them all.
  void add_probe(const CodeSample& probe, const std::vector<double>& times, double stall_ns);
  // These two take the warm-up's page faults, and then the touches of their epoch.
  void add_fault(double ns) { early_fault_ns_ += early_touches_ < kEarlyTouches ? ns : 0; }
  void add_touches(uint64_t count) { early_touches_ += early_touches_ < kEarlyTouches ? count : 0; }

  double ns_per_touch() const;
  // For an instruction or an access, without page faults.
  double ns_per_work() const { return per_work_.value; }

 private:
  static constexpr uint64_t kEarlyTouches = 100'000;

  // Older values weigh less.
  struct FadingMean {
    double value = 0;
    double weight = 0;

    void add(double more);
  };

  FadingMean per_touch_{1};
  FadingMean per_work_{0.1};
  uint32_t early_probes_ = 0;
  double early_ns_per_touch_ = 0;
  std::vector<uint64_t> early_blocks_;  // their addresses, sorted
  bool has_left_early_code_ = false;    // by the latest probe
  uint64_t early_touches_ = 0;
  double early_fault_ns_ = 0;
};

}  // namespace footfall
