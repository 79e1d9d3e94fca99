// Telling the text formats apart, and reading each.
#pragma once

#include "base/lines.h"
#include "model/import.h"
#include "pipeline/input_format.h"

namespace footfall {

// The format for which the first lines have evidence; kText if they fit none. Throws UnknownFormat
// if they only happen to fit one, and for a well-known file that footfall does not read.
InputFormat text_format_of(LineReader& lines, bool needs_operations);

// Whether the first lines are a table with accesses in it.
bool has_table(LineReader& lines);

// For any text format that holds accesses.
void read_text_trace(LineReader& lines, InputFormat format, const Import& import);

}  // namespace footfall
