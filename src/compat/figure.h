#pragma once

#include <string>

#include "compat/canvas.h"
#include "compat/series_outline.h"

namespace footfall {

// Draws five panels against the window number: reads and writes with their sizes, the exact and the
// estimated working set, and the estimate's error. `outline` must have at least one window. The
// title shows `source` if the series names no command.
std::string render_figure(const SeriesOutline& outline, const std::string& source,
                          ImageFormat format);

}  // namespace footfall
