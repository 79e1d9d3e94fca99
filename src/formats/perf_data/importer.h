#pragma once

#include "formats/common/importer.h"

namespace footfall::perf {

std::unique_ptr<FormatReader> open_reader(ImportContext& context);

}  // namespace footfall::perf
