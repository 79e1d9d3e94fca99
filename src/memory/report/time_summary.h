#pragma once

#include "memory/core/report.h"
#include "memory/findings/code_times.h"
#include "metadata/run_metadata.h"

namespace footfall {

// Sets the report's time, and that of each of its functions.
void add_time(const MemoryConfig& config, const Catalog& catalog, const CodeTimes& code,
              const RunMetadata& metadata, MemoryReport& memory);

// The sentences that open a report: how much of the run waits for memory, and by which costs.
std::string time_in_words(const TimeReport& time, const RunMetadata& metadata);

}  // namespace footfall
