#pragma once

#include "base/options.h"

namespace footfall {

struct CountingOptions {
  std::vector<std::string> events;  // empty for the default events
  uint64_t repeat = 1;
};

void add_counting_options(OptionSet& options, CountingOptions& counting);

}  // namespace footfall
