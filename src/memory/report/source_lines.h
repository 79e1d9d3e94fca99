#pragma once

#include "memory/core/report.h"

namespace footfall {

// The counts of all the sites that have one place, one caller and one inlined function.
using CodeCounts = std::map<std::tuple<Place, Place, FunctionId>, CountRow>;

// With `is_by_users_line`, a library's counts go to the line that led there.
std::vector<SourceLineReport> source_line_rows(const Catalog& catalog, const CodeCounts& counts,
                                               bool is_by_users_line);

}  // namespace footfall
