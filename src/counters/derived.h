#pragma once

#include "model/counts.h"

namespace footfall {

// The ratio of two counts that have the same modifiers, such as ":u".
struct Derived {
  std::string key;
  std::string event;  // the numerator, beside which the ratio is shown
  double value = 0;
  std::string text;  // such as "1.25 per cycle"
};

std::vector<Derived> derive(const Counts& counts);

// Whether the event counts nanoseconds.
bool is_time(std::string_view event);

}  // namespace footfall
