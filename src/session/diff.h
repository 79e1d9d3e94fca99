#pragma once

#include "report/diff/comparison.h"
#include "session/analysis.h"

namespace footfall {

// Each input is a JSON report, or anything that `report` takes. Those that have to be simulated get
// one machine: that of the options, else of a JSON report, else the old one's.
Comparison compare_files(const std::string& old_path, const std::string& new_path,
                         AnalysisOptions options, const std::vector<Gate>& gates);

}  // namespace footfall
