// The part of a profile's text report that tells of data accesses.
#pragma once

#include "output/text_layout.h"
#include "profile/report.h"

namespace footfall {

// Empty if no sample has an access.
std::string data_text(const ProfileReport& profile, const TextStyle& style);

}  // namespace footfall
