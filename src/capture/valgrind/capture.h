#pragma once

#include "capture/engine/capture.h"

namespace footfall {

// Runs a program under footfall's Valgrind tool. It is an Engine.
CaptureResult capture_with_valgrind(Program& program, const CaptureOptions& options,
                                    Catalog& catalog, ExecutionConsumer& consumer, Losses& losses);

}  // namespace footfall
