// Tells an array of structs from one struct with other data after it, by how the program uses it.
#pragma once

#include <set>

#include "memory/objects/objects.h"
#include "model/catalog.h"
#include "model/count_table.h"

namespace footfall {

// The objects that may have a header, and whose accesses do not show them to be arrays.
std::set<ObjectId> find_unproven_arrays(const Catalog& catalog, const Objects& objects,
                                        const CountTable& sites);

}  // namespace footfall
