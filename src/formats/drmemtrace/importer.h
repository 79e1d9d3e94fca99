#pragma once

#include "formats/common/importer.h"

namespace footfall::drmemtrace {

std::unique_ptr<FormatReader> open_reader(ImportContext& context);

}  // namespace footfall::drmemtrace
