// Writes a finding's message: the place, the object, the evidence and the usual remedy.
#pragma once

#include "memory/findings/fault.h"
#include "memory/findings/own_callers.h"

namespace footfall {

std::string describe(const Fault& fault, const MemoryReport& memory,
                     const std::vector<ObjectReport>& objects, const UserCallerFinder& callers);

}  // namespace footfall
