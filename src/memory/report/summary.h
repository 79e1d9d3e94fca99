#pragma once

#include "memory/core/counts.h"

namespace footfall {

// Combines the access, cache and locality counts into a report, and resolves sites to names.
MemoryReport summarise(const MemoryConfig& config, const Catalog& catalog, const MemoryCounts& all);

}  // namespace footfall
