#include "memory/findings/gains.h"

#include <algorithm>
#include <cmath>

namespace footfall {

namespace {

// The shares of a fault's stall that its usual cure removes.
struct Cure {
  double least;
  double likely;
  double most;
  // A loop that goes along memory can also be unrolled or use vectors, and so lose up to this share
  // of the time that it takes without misses.
  double of_code = 0;
  double of_elsewhere = 0;  // Likewise, a better layout helps the other code that uses the data.
};

Cure cure_of(const Fault& fault, const MachineCosts& costs) {
  switch (fault.kind) {
    case FindingKind::kPointerChasing:
      return {0.7, 0.9, 0.99, 0.6, 0.6};
    case FindingKind::kLargeStride:
    case FindingKind::kLowLineUse: {
      const double unused = 1 - fault.line_use.value_or(0);
      return {0.7 * unused, unused, (1 + unused) / 2, 0.8, fault.fetches_lines_again ? 0 : unused};
    }
    case FindingKind::kCapacity:
      return fault.is_irregular ? Cure{0.2, 0.5, 0.9} : Cure{0.4, 0.7, 0.95};
    case FindingKind::kBandwidth:
      return {0.3, 0.5, 0.7, 0.6, 0.5};
    case FindingKind::kTlbReach: {
      const double near =
          1 - costs.huge_walk_ns / std::max({costs.near_walk.latency_ns, costs.huge_walk_ns, 0.1});
      const double saved = fault.is_from_memory ? 1 : near;
      return {(costs.is_calibrated ? 0.5 : 0.2) * saved, saved, std::min(saved + 0.35, 1.0), 0,
              0.9};
    }
    default:
      return {0.8, 1, 1};
  }
}

}  // namespace

bool is_worth_curing(const Fault& fault, const TimeReport& time) {
  constexpr double kLeastGain = 1.03;
  const auto whole = static_cast<double>(time.whole_ns());
  return whole >= kLeastGain * (whole - cure_of(fault, time.costs).likely *
                                            static_cast<double>(fault.stall_ns));
}

Gain gain_of(const Fault& fault, const TimeReport& time) {
  // The ratio of a fault's stall to the rest of the time may be off by this factor.
  const double model_error = !time.has_code || fault.kind == FindingKind::kFalseSharing ? 3
                             : time.costs.is_calibrated                                 ? 2
                                                                                        : 2.3;
  const double error =
      time.stall_margin > 0
          ? std::exp(std::hypot(std::log(model_error), std::log1p(time.stall_margin)))
          : model_error;
  constexpr double kHighestGain = 100;
  constexpr double kMostSideEffect = 4;  // times the stall
  const Cure cure = cure_of(fault, time.costs);
  const auto whole = static_cast<double>(time.whole_ns());
  const auto stall = static_cast<double>(fault.stall_ns);
  const double code = std::min(static_cast<double>(fault.code_ns), whole - stall);
  const double elsewhere = std::min(static_cast<double>(fault.elsewhere_ns), whole - stall - code);
  const auto gain = [&](double real_stall, double share, double also_saved) {
    const double before = whole - stall + real_stall;
    return before / std::max(before - share * real_stall - also_saved, before / kHighestGain);
  };
  double high =
      gain(stall * error, cure.most,
           std::min(cure.of_code * code + cure.of_elsewhere * elsewhere, kMostSideEffect * stall));
  // No cure shortens the time in system calls.
  if (time.summed_system_ns > 0)
    high = std::min(high, whole / static_cast<double>(time.summed_system_ns));
  const double low = time.may_hide_waits ? 1 : std::min(gain(stall / error, cure.least, 0), high);
  return {std::floor(100 * low) / 100, std::floor(100 * high) / 100};
}

}  // namespace footfall
