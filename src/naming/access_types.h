// Names memory by the code that uses it, for blocks whose allocation footfall has not seen.
#pragma once

#include "naming/call_trace.h"

namespace footfall::naming {

// The type that the instruction at an address reaches through a pointer: `Node` for `node->key`,
// and `double` for `values[i]`. It is empty unless a variable of the user's leads there.
TypeDie type_accessed_at(ModuleCode& code, TypeReader& types, uint64_t address);

}  // namespace footfall::naming
