#pragma once

#include "recorders/run.h"

namespace footfall {

// Runs a program natively, perhaps several times, and counts its events.
RunOutcome count_events(Run& run);

}  // namespace footfall
