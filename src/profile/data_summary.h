// The data that a profile's samples accessed: by object, and by contended cache line.
#pragma once

#include <functional>

#include "profile/report.h"

namespace footfall {

// The rows add up to `whole`. `function_of` gives a leaf's row in ProfileReport::functions.
std::vector<ProfileData> list_data(const StackWeights& weights, const SampleCatalog& catalog,
                                   const SelfWeight& whole,
                                   const std::function<uint32_t(LocationId)>& function_of);

// The line with the most HITM samples comes first.
std::vector<ContendedLine> list_contended_lines(const StackWeights& weights,
                                                const SampleCatalog& catalog);

}  // namespace footfall
