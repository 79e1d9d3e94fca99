#pragma once

#include <string>
#include <vector>

namespace footfall {

struct Tick {
  double value;
  std::string label;
};

// Returns about `steps` ticks at round integers, from 0 up to the first that is at least `most`.
std::vector<Tick> ticks_up_to(double most, double steps);

}  // namespace footfall
