#pragma once

#include "analysis/causes/cause_analysis.h"
#include "analysis/causes/explanation.h"
#include "analysis/context/context.h"
#include "analysis/memory/counts.h"

namespace footfall {

Explanation explain(const MemoryReport& memory, const Catalog& catalog, const Context& context,
                    const AccessCounts& accesses, const CacheCounts& caches,
                    const CauseCounts& counts);

}  // namespace footfall
