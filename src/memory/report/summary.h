#pragma once

#include "memory/core/counts.h"

namespace footfall {

// Joins the three parts of the analysis, and gives sites names.
MemoryReport summarise(const MemoryConfig& config, const Catalog& catalog, const MemoryCounts& all);

}  // namespace footfall
