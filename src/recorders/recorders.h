#pragma once

#include "recorders/run.h"

namespace footfall {

// Runs the program under the recorder that suits the request. Throws Error; the program may then
// still be running.
RunOutcome record(Run& run);

}  // namespace footfall
