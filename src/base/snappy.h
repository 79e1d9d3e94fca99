// Snappy's framing format, in which DynamoRIO may save its traces. libarchive does not read it.
#pragma once

#include <string_view>

#include "base/input.h"

namespace footfall {

bool is_snappy(std::string_view head);
Input open_snappy(Input packed);

}  // namespace footfall
