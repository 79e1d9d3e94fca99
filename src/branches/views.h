// What `footfall branches` shows of its inputs.
#pragma once

#include "branches/analysis.h"
#include "branches/listing.h"
#include "formats/registry/sources.h"
#include "output/report.h"

namespace footfall {

// Call after the sources have been read into the analysis.
BranchReport branch_report_of(BranchAnalysis& analysis, Sources& sources);

// The report has only the branch section, even if the input also records memory accesses.
Report summarise_branches(Sources& sources);

void list_branches(Sources& sources, const BranchListingOptions& options, OutputFile& file);

}  // namespace footfall
