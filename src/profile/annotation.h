#pragma once

#include "metadata/run_metadata.h"
#include "profile/report.h"
#include "symbols/binary_finder.h"

namespace footfall {

// Fills in `profile.annotated` for each function of that name. Throws if none has a sample.
void annotate(ProfileReport& profile, const std::string& name, Catalog& names,
              const BinaryPlaces& places, const SourceDigests& recorded);

}  // namespace footfall
