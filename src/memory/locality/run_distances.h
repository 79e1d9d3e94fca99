#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace footfall {

// A run is consecutive touches. Unlike an epoch, it may have any number of distinct cache lines.
constexpr size_t kMaxRunTouches = 4095;

// Writes the reuse distance of each touch whose cache line was touched earlier in the same run.
// `previous` is as in RunLinks. The value written for a first touch is unspecified.
void measure_inside_run(std::span<const uint16_t> previous, uint32_t* distances);

}  // namespace footfall
