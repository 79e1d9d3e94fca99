// The keys of a profile's JSON that tell of data accesses.
#pragma once

#include "output/json_tree.h"
#include "profile/report.h"

namespace footfall {

// Adds `latency`, `levels` and their like to a row.
Json with_accesses(Json row, const AccessSums& sums);

// Adds `accesses`, `levels[]` and `data[]` to the profile, and `cache_lines[]`, if it has them.
void add_data_json(const ProfileReport& profile, std::optional<size_t> top, Json& out);

}  // namespace footfall
