#pragma once

#include "base/options.h"

namespace footfall {

struct CountingOptions {
  std::vector<std::string> events;  // the usual ones, if there are none
  uint64_t repeat = 1;
};

void add_counting_options(OptionSet& options, CountingOptions& counting);

}  // namespace footfall
