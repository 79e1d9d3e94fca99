#pragma once

#include <cstdint>
#include <span>

namespace footfall {

// Writes the reuse distance of each touch whose cache line was touched earlier in the same run.
// `previous` is as in RunLinks. The value written for a first touch is unspecified.
void measure_inside_run(std::span<const uint16_t> previous, uint32_t* distances);

}  // namespace footfall
