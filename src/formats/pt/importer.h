#pragma once

#include "formats/common/importer.h"
#include "formats/pt/trace.h"

namespace footfall::pt {

// For raw streams, and for simple-pt's sets of files.
Certainty recognise(const FileHead& head);
std::unique_ptr<FormatReader> open_reader(ImportContext& context);

// Decodes a trace from any kind of file, or gives it to the command that wants its packets.
void import_trace(Trace& trace, ImportContext& context);

}  // namespace footfall::pt
