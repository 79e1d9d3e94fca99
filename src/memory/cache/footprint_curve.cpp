#include "memory/cache/footprint_curve.h"

#include <algorithm>
#include <cmath>

namespace footfall {

namespace {

constexpr double kLeastRate = 0x1p-40;
constexpr double kLeastTime = 64;

double half_octaves(double ratio, size_t bins) {
  return std::min(2 * std::log2(std::max(ratio, 1.0)), static_cast<double>(bins - 1));
}

double from_half_octaves(size_t bin) { return std::exp2(static_cast<double>(bin) / 2); }

}  // namespace

void FootprintCurve::add_group(double lines, double rate) {
  Groups& bin = groups_[static_cast<size_t>(half_octaves(rate / kLeastRate, kBins))];
  bin.lines += lines;
  bin.flow += lines * rate;
}

void FootprintCurve::add_stream_line(double distance) {
  ++streams_[static_cast<size_t>(half_octaves(distance, kBins))];
}

// A stream brings in new lines at a steady rate, until the footprint has reached its distance.
void FootprintCurve::solve(double known_lines) {
  std::array<double, kBins + 1> streams_beyond{};
  for (size_t bin = kBins; bin-- > 0;)
    streams_beyond[bin] = streams_beyond[bin + 1] + streams_[bin];
  double streamed = 0;
  double lines = 0;
  double before = 0;
  for (size_t step = 0; step < kBins; ++step) {
    const double time = kLeastTime * from_half_octaves(step);
    const auto reached = static_cast<size_t>(half_octaves(known_lines + lines, kBins) + 0.75);
    streamed += (time - before) * streams_beyond[reached] / std::max(known_lines, 1.0);
    before = time;
    lines = streamed;
    for (const Groups& bin : groups_) {
      if (bin.lines > 0) lines -= bin.lines * std::expm1(-bin.flow / bin.lines * time);
    }
    lines_[step] = lines;
  }
}

double FootprintCurve::lines_within(double time) const {
  if (time < kLeastTime) return lines_[0] * time / kLeastTime;
  const double place = half_octaves(time / kLeastTime, kBins);
  const size_t step = std::min(static_cast<size_t>(place), kBins - 2);
  return std::lerp(lines_[step], lines_[step + 1], place - static_cast<double>(step));
}

}  // namespace footfall
