#pragma once

#include "memory/findings/explanation.h"

namespace footfall {

// Calls `use` with the index of each field that an access overlaps.
template <class Use>
void for_each_field(const FieldSpan& span, const DataType& type, Use use) {
  for (size_t i = 0; i < span.count; ++i) use((span.first + i) % type.fields.size());
}

// Sums the sites by type and field, and gives each object its variable and its type. `rows` has the
// index in `out.objects` of each object.
void explain_types(const Catalog& catalog, const Objects& objects, const CountTable& sites,
                   const std::map<ObjectId, size_t>& rows, Explanation& out);

}  // namespace footfall
