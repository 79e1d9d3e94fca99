// Where reports go, and in which format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "formats/common/input_options.h"
#include "output/report.h"
#include "output/text_layout.h"
#include "session/output_checks.h"

namespace footfall {

enum class ReportFormat { kText, kJson, kHtml };

// In lower case, with its dot.
std::string suffix_of(const std::string& path);
bool is_recording_path(const std::string& path);

// What this process makes of an output's name: see own_file_name().
std::string own_output(const std::string& pattern);

bool is_terminal(const std::string& path);

// Throws UsageError if `what`, which is binary, would be printed on a terminal.
void refuse_terminal(const std::string& path, const std::string& what);

struct Outputs {
  std::vector<std::string> paths;  // of reports
  std::optional<ReportFormat> format;
  std::optional<size_t> top;
  bool quiet = false;
  bool strict = false;

  Option format_option(const std::vector<std::string_view>& formats = {"text", "json", "html"});
  Option top_option(
      std::string help = "Show N rows of each table (default: 4 in text, all in JSON)");
  // --quiet and --strict.
  void add_strictness_options(OptionSet& options);

  // Has warnings and progress go to standard error.
  void connect_to_terminal(InputOptions& input) const;

  // Throws UsageError if the suffix asks for a format that there is not.
  ReportFormat format_of(const std::string& path) const;

  // Throws UsageError unless each of `written` has a format, and --format is that of one of them
  // or of the report on standard error.
  void check_formats(const std::vector<std::string>& written,
                     std::optional<ReportFormat> on_standard_error = std::nullopt) const;
  TextStyle style_of(const std::string& path) const;

  // For a command that runs a program: its text report is shown unless it is going somewhere else.
  std::optional<ReportFormat> format_on_standard_error() const;

  // Whether any of `paths` gets JSON.
  bool has_json() const;

  void write(const Report& report, const std::string& path) const;

  // Writes each path, and also to standard error if a format for that is given. Then warns of the
  // losses, unless a text report has just shown them. Says whether all went well.
  bool deliver(const Report& report, std::optional<ReportFormat> on_standard_error) const;

  // False if there are any and --strict is given.
  bool warn_of(const std::vector<Loss>& losses) const;

 private:
  bool tolerates(const std::vector<Loss>& losses) const;
};

}  // namespace footfall
