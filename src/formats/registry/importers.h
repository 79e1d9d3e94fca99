#pragma once

#include <span>
#include "formats/common/importer.h"

namespace footfall {

std::span<const Importer> importers();

// Throws UsageError if there is none of that name.
const Importer& importer_named(std::string_view name);

// The importer that is surest of a file; null if none is, as for a text format.
const Importer* recognise(const FileHead& head);

// Whether a file starts as a JSON object does.
bool is_json(std::string_view head);

// --input-format and --jobs.
void add_input_options(OptionSet& options, InputOptions& input);

}  // namespace footfall
