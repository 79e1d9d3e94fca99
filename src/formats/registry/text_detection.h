// Telling the text formats apart.
#pragma once

#include "formats/registry/importers.h"

namespace footfall {

// The importer for which the first lines have evidence; that of tables if they fit none. Throws
// UnknownFormat if they only happen to fit one, and for a well-known file that footfall does not
// read.
const Importer& detect_text_format(LineReader& lines, bool needs_operations);

// Whether the first lines are a table with accesses in it.
bool has_table(LineReader& lines);

// For any importer of text.
void read_text(LineReader& lines, const Importer& importer, ImportContext& context);

}  // namespace footfall
