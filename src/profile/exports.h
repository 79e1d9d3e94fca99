// A profile in other tools' formats.
#pragma once

#include "base/output.h"
#include "profile/stack_weights.h"

namespace footfall {

// Writes one line of text for each stack, in the format that flamegraph.pl reads.
void write_folded(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file);

// Writes one profile for each thread, with its samples in the order of the rows.
void write_speedscope(const StackWeights& weights, const SampleCatalog& catalog,
                      const std::string& title, OutputFile& file);

void write_pprof(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file);

}  // namespace footfall
