#include "compat/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace footfall {

namespace {

// Rounds up to 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::string label_of(double value, double most) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  if (most < 100'000 || value == 0) return with_commas(static_cast<uint64_t>(value));
  const size_t thousands = std::min(static_cast<size_t>(std::log10(most) / 3), kPrefixes.size());
  return fmt::format("{:g} {}", value / std::pow(1000, thousands), kPrefixes[thousands - 1]);
}

}  // namespace

std::vector<Tick> ticks_up_to(double most, double steps) {
  const double step = round_step(std::max(most / steps, 1.0));
  const auto count = static_cast<size_t>(std::max(std::ceil(most / step), 1.0));
  std::vector<Tick> ticks;
  for (size_t i = 0; i <= count; ++i) {
    const double value = static_cast<double>(i) * step;
    ticks.push_back({value, label_of(value, static_cast<double>(count) * step)});
  }
  return ticks;
}

}  // namespace footfall
