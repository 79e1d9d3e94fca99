#pragma once

#include <algorithm>
#include <cstddef>

namespace footfall {

// Limits on the data in the HTML page. They shrink together until the page is small enough.
struct PageLimits {
  size_t rows = 16'384;      // of a table
  size_t text_bytes = 4096;  // of a name or any other text

  size_t nested_rows() const { return std::max<size_t>(rows / 16, 1); }  // of a table in a row
  size_t paths() const { return 8 * rows; }                              // of a flame graph
  size_t points() const { return 16 * rows; }                            // of all curves over time

  void shrink() {
    rows /= 2;
    text_bytes = std::max<size_t>(text_bytes * 2 / 3, 400);
  }
};

}  // namespace footfall
