#pragma once

#include "memory/findings/fault.h"

namespace footfall {

// Whether the cure is likely to make the program at least 3% faster.
bool is_worth_curing(const Fault& fault, const TimeReport& time);

Gain gain_of(const Fault& fault, const TimeReport& time);

}  // namespace footfall
