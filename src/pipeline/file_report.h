#pragma once

#include <string>
#include <vector>

#include "base/input.h"
#include "pipeline/options.h"
#include "render/report.h"

namespace footfall {

enum class InputFormat { kByContent, kRecording, kText, kTextHex, kTextDecimal };

// Analyses files as one whole, in which each has its own address spaces. The first gives the
// metadata, and the caches unless the options do. Throws if one has nothing readable.
Report report_on_files(const std::vector<std::string>& paths, InputFormat format,
                       const AnalysisOptions& options);

Report report_on_input(Input& input, InputFormat format, const AnalysisOptions& options);

}  // namespace footfall
