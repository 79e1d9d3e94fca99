// The HTML page's data as compact JSON. web/src/unpack.ts reads it.
//
// A long table would repeat its keys and names in every row, so it becomes {"$packed": value}. In
// that value a string is its index in the root's "$strings", in base 36, and an object or a list is
// a list that starts with a number: 0 for a list, or else 1 more than the index of the object's
// keys in the root's "$shapes". Binary values become base64.
#pragma once

#include <string>

#include "output/section.h"

namespace footfall {

// Merges the attachments into the data. Texts that are longer than `text_bytes` lose their middle,
// and say so. The result can stand inside a script element.
std::string pack_page_data(const Json& data, const Json& attachments, size_t text_bytes);

}  // namespace footfall
