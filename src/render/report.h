#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/memory/report.h"
#include "metadata/run_metadata.h"
#include "model/losses.h"

namespace footfall {

// Everything that a command found. Every format is printed from this.
struct Report {
  RunMetadata metadata;
  std::vector<std::string> inputs;  // the files that were read, if any
  std::vector<Loss> losses;
  std::optional<MemoryReport> memory;
};

// Lists are complete unless `top` is given.
std::string render_json(const Report& report, std::optional<size_t> top);

struct TextStyle {
  std::optional<size_t> top;  // rows in each table
  size_t width = 80;
  bool unicode = false;
  bool colour = false;
};

std::string render_text(const Report& report, const TextStyle& style);

// One printable sentence.
std::string describe(const Loss& loss);

}  // namespace footfall
