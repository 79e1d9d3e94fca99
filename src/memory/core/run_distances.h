#pragma once

#include <cstdint>
#include <span>

namespace footfall {

// Writes the reuse distance of each touch whose previous one is in the same run. `previous` is
// RunLinks'. What it writes for a first touch means nothing.
void measure_inside_run(std::span<const uint16_t> previous, uint32_t* distances);

}  // namespace footfall
