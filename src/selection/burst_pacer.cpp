#include "selection/burst_pacer.h"

#include <algorithm>
#include <cmath>

namespace footfall {

namespace {

constexpr double kMillisecondNs = 1e6;
// The work that one counted nanosecond stands for.
constexpr double kWorkForOneCounted = 800;
// A warm-up has an access for so many nanoseconds of the gap, or lasts this share of the gap.
constexpr double kGapNsForWarmAccess = 50;
constexpr double kWarmShareOfGap = 0.15;
constexpr uint64_t kLeastWarmAccesses = 100'000;
constexpr uint64_t kLeastCountedAccesses = 256;

double ns_between(BurstPacer::Clock::time_point from, BurstPacer::Clock::time_point to) {
  return std::chrono::duration<double, std::nano>(to - from).count();
}

}  // namespace

void BurstPacer::restart(Clock::time_point now) {
  meters_.busy_ns(0);
  begin_gap(now, 0);
}

// Gaps grow with the run, from 5 ms to 2 s. They vary, so as not to keep step with the program.
void BurstPacer::begin_gap(Clock::time_point now, double least_ns) {
  const double usual =
      std::clamp(std::max(std::min(native_ns_ / 4, 100 * kMillisecondNs), native_ns_ / 200),
                 5 * kMillisecondNs, 2000 * kMillisecondNs);
  gap_ns_ = plan_.between_bursts ? static_cast<double>(plan_.between_bursts->count())
                                 : std::clamp(least_ns, usual, 6 * usual) *
                                       std::uniform_real_distribution(0.7, 1.3)(random_);
  phase_ = Phase::kGap;
  phase_start_ = now;
}

double BurstPacer::take_busy_ns(Clock::time_point now) {
  const double busy = meters_.busy_ns(ns_between(phase_start_, now));
  whole_ns_ += busy;
  return busy;
}

void BurstPacer::tick(Clock::time_point now) {
  if (phase_ != Phase::kGap || ns_between(phase_start_, now) < gap_ns_) return;
  native_ns_ += ns_between(phase_start_, now);
  unsampled_ns_ += take_busy_ns(now);
  phase_ = Phase::kWarming;
  phase_start_ = burst_start_ = now;
  seen_ = 0;
  remaining_ =
      plan_.burst_accesses
          ? *plan_.burst_accesses / 2
          : std::max<uint64_t>(std::llround(gap_ns_ / kGapNsForWarmAccess), kLeastWarmAccesses);
}

void BurstPacer::end_warm_up(Clock::time_point now) {
  constexpr double kLeastNsPerAccess = 0.05;
  ns_per_access_ = std::max(meters_.ns_per_access(), kLeastNsPerAccess);
  const double warm_ns =
      std::min(static_cast<double>(seen_) * ns_per_access_, ns_between(phase_start_, now));
  unsampled_ns_ += warm_ns;
  whole_ns_ += warm_ns;
  remaining_ = plan_.burst_accesses
                   ? *plan_.burst_accesses / 2
                   : std::llround(unsampled_ns_ / kWorkForOneCounted / ns_per_access_);
  seen_ = 0;
  phase_ = remaining_ >= kLeastCountedAccesses ? Phase::kCounting : Phase::kGap;
  if (phase_ == Phase::kCounting) unsampled_ns_ = 0;
}

void BurstPacer::advance(uint64_t accesses, Clock::time_point now) {
  constexpr double kLeastGapForBurst = 3.5;
  if (phase_ == Phase::kGap) return;
  if (phase_ == Phase::kCounting) {
    bursts_ += seen_ == 0 && accesses > 0 ? 1 : 0;
    counted_ns_ += static_cast<double>(accesses) * ns_per_access_;
    whole_ns_ += static_cast<double>(accesses) * ns_per_access_;
  }
  seen_ += accesses;
  remaining_ -= std::min(remaining_, accesses);
  const bool is_late = phase_ == Phase::kWarming && !plan_.burst_accesses &&
                       seen_ >= kLeastWarmAccesses &&
                       ns_between(phase_start_, now) > kWarmShareOfGap * gap_ns_;
  if (remaining_ > 0 && !is_late) return;
  if (phase_ == Phase::kWarming) end_warm_up(now);
  if (phase_ == Phase::kCounting && remaining_ > 0) return;
  meters_.busy_ns(0);
  begin_gap(now, kLeastGapForBurst * ns_between(burst_start_, now));
}

double BurstPacer::counted_share(Clock::time_point now) {
  if (phase_ == Phase::kGap) take_busy_ns(now);
  return whole_ns_ > 0 ? counted_ns_ / whole_ns_ : 0;
}

}  // namespace footfall
