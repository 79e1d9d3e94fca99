#pragma once

#include "analysis/memory/cache_analysis.h"
#include "analysis/memory/locality.h"
#include "analysis/memory/report.h"
#include "analysis/memory/touch_splitter.h"

namespace footfall {

// Joins the three parts of the analysis, once they have seen everything, and gives sites names.
MemoryReport summarise(const MemoryConfig& config, const Catalog& catalog,
                       const AccessCounts& counts, LocalityAnalysis& locality,
                       const CacheAnalysis& caches);

}  // namespace footfall
