#pragma once

#include "analysis/causes/cause_analysis.h"
#include "analysis/causes/explanation.h"
#include "analysis/context/context.h"

namespace footfall {

Explanation explain(const MemoryReport& memory, const std::vector<ImageInfo>& images,
                    const Catalog& catalog, const Context& context, const CauseCounts& counts);

}  // namespace footfall
