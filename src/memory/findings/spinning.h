// Keeps spinning out of the evidence for findings, and describes it.
#pragma once

#include "memory/findings/cause_analysis.h"
#include "memory/findings/explanation.h"

namespace footfall {

// Takes each image's spinning out of its process's counts, and sums it in `counts.spinning`.
void set_spinning_apart(const std::map<uint32_t, ImageSpinning>& images, const Catalog& catalog,
                        CauseCounts& counts);

// Lists the loops, and adds a note if they are a noticeable share of the run.
void explain_spinning(const std::map<Place, SpinCounts>& loops, const Catalog& catalog,
                      const Totals& totals, Explanation& out);

}  // namespace footfall
