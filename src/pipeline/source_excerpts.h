#pragma once

#include "render/html.h"

namespace footfall {

// Reads the source around a report's costliest lines, from the paths that the program was built
// with. A recording can name any path and a page is made to be shared, so it opens only what is
// named like source code.
std::vector<SourceExcerpt> read_excerpts(const Report& report);

}  // namespace footfall
