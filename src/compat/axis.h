#pragma once

#include <string>
#include <vector>

namespace footfall {

struct Tick {
  double value;
  std::string label;
};

// Round whole numbers from 0, in about `steps` steps, up to the first that is at least `most`.
std::vector<Tick> ticks_up_to(double most, double steps);

}  // namespace footfall
