// A profile in other tools' formats.
#pragma once

#include "base/output.h"
#include "profile/stack_weights.h"

namespace footfall {

// A line for each stack, as flamegraph.pl takes them.
void write_folded(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file);

// A profile for each thread, in the order of the rows.
void write_speedscope(const StackWeights& weights, const SampleCatalog& catalog,
                      const std::string& title, OutputFile& file);

void write_pprof(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file);

}  // namespace footfall
