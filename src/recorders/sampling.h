#pragma once

#include "recorders/run.h"

namespace footfall {

// Records a program that it starts natively, or else a running process: until that ends, a signal
// comes, or the request's command ends if there is one.
RunOutcome record_samples_and_timeline(Run& run);

}  // namespace footfall
