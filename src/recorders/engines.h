#pragma once

#include "capture/engine/capture.h"
#include "recorders/request.h"

namespace footfall {

// Chooses the engine that records a request's instructions, and names it in the metadata. Throws if
// that engine cannot run the program.
Engine choose_engine(const RunRequest& request, RunMetadata& metadata);

}  // namespace footfall
