#include "memory/cache/footprint_curve.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace footfall {

namespace {

constexpr double kLeastRate = 0x1p-40;
constexpr double kLeastTime = 64;
constexpr double kLeastSpread = 0.05;  // A smaller one counts as none.

// The half octaves begin at 1, 1.5, 2, 3, 4 and so on, so a number's own bits say where it lies.
constexpr auto kBitsOfOne = std::bit_cast<uint64_t>(1.0);
constexpr uint64_t kHalfOctaveBits = uint64_t{1} << 51;

double half_octaves(double ratio, size_t bins) {
  const uint64_t bits = std::bit_cast<uint64_t>(std::max(ratio, 1.0)) - kBitsOfOne;
  return std::min(static_cast<double>(bits) / kHalfOctaveBits, static_cast<double>(bins - 1));
}

double from_half_octaves(size_t bin) {
  return std::bit_cast<double>(kBitsOfOne + bin * kHalfOctaveBits);
}

}  // namespace

double TouchRates::share_within(double time) const {
  constexpr double kFewTouches = 0.02;
  const double touches = mean * time;
  if (touches * (1 + spread) < kFewTouches) return touches;
  return 1 - std::exp(spread < kLeastSpread ? -touches : -std::log(1 + spread * touches) / spread);
}

// A touch is more likely to be of a busy line, so this is not the inverse of share_within().
double TouchRates::time_exceeded_by(double share) const {
  if (spread < kLeastSpread) return -std::log(share) / mean;
  return (std::pow(share, -spread / (1 + spread)) - 1) / (spread * mean);
}

void FootprintCurve::clear_groups() {
  groups_.clear();
  places_.clear();
}

void FootprintCurve::add_group(double lines, TouchRates rates, double swept_time) {
  const auto bin_of = [](double ratio) { return static_cast<size_t>(half_octaves(ratio, kBins)); };
  const size_t steps = bin_of(swept_time / kLeastTime) + 1;
  const auto [place, is_new] = places_.try_emplace(
      (bin_of(rates.mean / kLeastRate) * kBins + bin_of(1 + rates.spread) / 2) * (kBins + 1) +
          steps,
      groups_.size());
  Groups& bin = is_new ? groups_.emplace_back(Groups{steps}) : groups_[place->second];
  bin.lines += lines;
  bin.flow += lines * rates.mean;
  bin.spreads += lines * rates.spread;
}

void FootprintCurve::add_stream_line(double distance) {
  ++streams_[static_cast<size_t>(half_octaves(distance, kBins))];
}

// A stream brings in new lines at a steady rate, until the footprint has reached its distance.
void FootprintCurve::solve(double known_lines, double enough_lines) {
  std::array<double, kBins + 1> streams_beyond{};
  for (size_t bin = kBins; bin-- > 0;)
    streams_beyond[bin] = streams_beyond[bin + 1] + streams_[bin];
  double streamed = 0;
  double lines = 0;
  double before = 0;
  for (size_t step = 0; step < kBins; ++step) {
    if (lines > enough_lines) {
      lines_[step] = lines;
      continue;
    }
    const double time = kLeastTime * from_half_octaves(step);
    const auto reached = static_cast<size_t>(half_octaves(known_lines + lines, kBins) + 0.75);
    streamed += (time - before) * streams_beyond[reached] / std::max(known_lines, 1.0);
    before = time;
    lines = streamed;
    for (const Groups& bin : groups_) {
      const TouchRates rates{bin.flow / bin.lines, bin.spreads / bin.lines};
      if (step < bin.steps) lines += bin.lines * rates.share_within(time);
    }
    lines_[step] = lines = std::max(lines, step > 0 ? lines_[step - 1] : 0);
  }
}

double FootprintCurve::lines_within(double time) const {
  if (time < kLeastTime) return lines_[0] * time / kLeastTime;
  const double place = half_octaves(time / kLeastTime, kBins);
  const size_t step = std::min(static_cast<size_t>(place), kBins - 2);
  return std::lerp(lines_[step], lines_[step + 1], place - static_cast<double>(step));
}

}  // namespace footfall
