// Where reports go, and in which format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "render/report.h"

namespace footfall::cli {

enum class Format { kText, kJson };

bool is_recording_path(const std::string& path);

// Throws unless each of `outputs` can be written, is given once and is none of `inputs`.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

struct Outputs {
  std::vector<std::string> paths;  // of reports
  std::optional<Format> format;
  std::optional<size_t> top;
  bool quiet = false;
  bool strict = false;

  // Throws UsageError if the suffix asks for a format that there is not.
  Format format_of(const std::string& path) const;

  // Writes each path, and also to standard error if a format for that is given. Then warns of the
  // losses, unless a text report has just shown them. Says whether all went well.
  bool deliver(const Report& report, std::optional<Format> on_standard_error) const;
};

}  // namespace footfall::cli
