// Making room for a new set of simple-pt's files, without losing the set that is there.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace footfall {

// Renames an existing set to PREFIX.old. Any other writer of `prefix` is refused for as long as the
// returned descriptor is open.
Descriptor claim_simple_pt_prefix(const std::string& prefix);

}  // namespace footfall
