#pragma once

#include "render/report.h"

namespace footfall {

using SourceLines = std::vector<std::pair<uint32_t, std::string>>;

// The parts of one source file around its costliest lines.
struct SourceExcerpt {
  std::string file;
  std::string why_withheld;  // empty if the file is proved to be the recorded one
  SourceLines lines;
};

// One page that needs nothing else, of less than 5 MB however long the run. web/ has its code.
std::string render_html(const Report& report, const std::vector<SourceExcerpt>& sources,
                        std::optional<size_t> top);

}  // namespace footfall
