#pragma once

#include <string>

#include "compat/canvas.h"
#include "compat/series_outline.h"

namespace footfall {

// Five panels over the window number: reads and writes with their sizes, the exact and the
// estimated working set, and the error between those two. The outline must have a window. `source`
// stands in the title if the series names no command.
std::string render_figure(const SeriesOutline& outline, const std::string& source,
                          ImageFormat format);

}  // namespace footfall
