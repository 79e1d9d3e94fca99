#pragma once

#include <vector>

#include "render/html.h"

namespace footfall {

// Reads the source around a report's costliest lines, from the paths that the program was built
// with. A file that is not proved to be the recorded one gives a reason in place of its lines.
std::vector<SourceExcerpt> read_excerpts(const Report& report);

}  // namespace footfall
