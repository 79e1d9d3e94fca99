// DynamoRIO's drmemtrace: a file for each thread or core, or in old versions one for all.
#pragma once

#include <span>
#include <string_view>

#include "base/input.h"
#include "model/import.h"

namespace footfall::drmemtrace {

bool is_trace(std::string_view head);

// By its path: a file that DynamoRIO keeps beside a trace, which holds no accesses.
bool is_companion(std::string_view path);
// By its path: the tracer's own output, which only DynamoRIO can turn into a trace.
bool is_raw(std::string_view path);

// Merges the files by their timestamps. Threads with one pid share an address space.
void read(std::span<Input> files, const Import& import);

}  // namespace footfall::drmemtrace
