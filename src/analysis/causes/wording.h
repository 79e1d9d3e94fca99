// The sentences of findings: the place, the object, the evidence and the usual cure.
#pragma once

#include "analysis/causes/fault.h"
#include "analysis/causes/own_callers.h"

namespace footfall {

std::string describe(const Fault& fault, const MemoryReport& memory,
                     const std::vector<ObjectReport>& objects, const OwnCallers& callers);

}  // namespace footfall
