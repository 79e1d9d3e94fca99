#pragma once

#include "capture/engine/capture.h"

namespace footfall {

// Runs a program as translated code, under the supervisor. It is an Engine.
CaptureResult capture_natively(Program& program, const CaptureOptions& options, Catalog& catalog,
                               ExecutionConsumer& consumer, Losses& losses);

}  // namespace footfall
