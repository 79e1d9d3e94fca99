#pragma once

#include <vector>

#include "output/report.h"
#include "symbols/source_files.h"

namespace footfall {

// The parts of one source file around its costliest lines.
struct SourceExcerpt {
  std::string file;
  std::string why_withheld;  // empty if the file is proved to be the recorded one
  SourceLines lines;
};

// Reads the source around a report's costliest lines, from the paths that the program was built
// with. A file that is not proved to be the recorded one gives a reason in place of its lines.
std::vector<SourceExcerpt> read_excerpts(const Report& report);

}  // namespace footfall
