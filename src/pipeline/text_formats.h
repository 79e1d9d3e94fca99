// Telling the text formats apart, and reading each.
#pragma once

#include "base/lines.h"
#include "model/import.h"
#include "pipeline/input_format.h"

namespace footfall {

// The format that the first lines fit best; kText if they fit none. Where they fit two alike, the
// choice is noted as a loss.
InputFormat text_format_of(LineReader& lines, bool needs_operations, Losses& losses);

// For any text format that holds accesses.
void read_text_trace(LineReader& lines, InputFormat format, const Import& import);

}  // namespace footfall
