#pragma once

#include "analysis/causes/cause_analysis.h"
#include "analysis/causes/explanation.h"
#include "analysis/context/context.h"
#include "analysis/memory/cache_analysis.h"
#include "analysis/memory/touch_splitter.h"

namespace footfall {

Explanation explain(const MemoryReport& memory, const Catalog& catalog, const Context& context,
                    const AccessCounts& accesses, const CacheAnalysis& caches,
                    const CauseCounts& counts);

}  // namespace footfall
