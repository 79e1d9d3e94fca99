#pragma once

#include "memory/core/counts.h"
#include "memory/findings/cause_analysis.h"
#include "memory/findings/explanation.h"
#include "memory/objects/context.h"

namespace footfall {

Explanation explain(const MemoryReport& memory, const Catalog& catalog, const Context& context,
                    const MemoryCounts& counts, const CountTable& paths, const CauseCounts& causes);

}  // namespace footfall
