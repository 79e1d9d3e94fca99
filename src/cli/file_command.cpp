#include "cli/file_command.h"

#include "analysis/memory/hyperloglog.h"
#include "base/error.h"
#include "base/text.h"

namespace footfall::cli {

int FileCommand::execute(std::vector<std::string> operands) {
  if (operands.empty()) throw UsageError("no input; name a file, or - for standard input");
  connect_to_terminal(analysis_, outputs_);
  Sources sources(std::move(operands), analysis_);
  work(sources);
  return outputs_.warn_of(sources.losses().list()) ? 0 : kFailure;
}

const std::string& FileCommand::checked(const std::string& path, const Sources& sources) {
  check_outputs({path}, sources.paths());
  return path;
}

OutputFile FileCommand::open_output(const Sources& sources, bool is_text_trace) const {
  const std::string path = output_.value_or("-");
  if (!is_text_trace) return OutputFile(checked(path, sources));
  return OutputFile(path, check_text_trace_output(path, sources.paths()));
}

void FileCommand::check_listing(const Listing& listing) const {
  if (has_indent_ && listing.format == ListingFormat::kCsv)
    throw UsageError("--indent would have no effect: it is for JSON");
}

Option FileCommand::output_option(std::string help) {
  return {"Output", "-o,--output", "FILE", std::move(help),
          [this](const std::string& path) { output_ = path; }};
}

void FileCommand::add_listing_options(Options& options, Listing& listing) {
  constexpr uint64_t kMostIndent = 64;
  options.push_back(output_option("Write a file, in --format whatever its name"));
  options.push_back(choice_option<ListingFormat>(
      {"Output", "--format", "FORMAT", "summary (the default), json or csv"},
      {"summary", "json", "csv"}, listing.format));
  options.push_back({"Output", "--indent", "N", "Spaces for each level of JSON (default: 2)",
                     [this, &listing](const std::string& value) {
                       has_indent_ = true;
                       listing.indent = count_of("--indent", value, 0, kMostIndent);
                     }});
}

void FileCommand::add_source_options(Options& options) {
  add_strictness_options(options, outputs_);
  add_part_options(options, analysis_.selection);
  add_filter_options(options, analysis_.selection);
  add_input_options(options, analysis_);
}

void FileCommand::tell(const std::string& text) const {
  if (!outputs_.quiet) say(text);
}

std::string FileCommand::named_after_input(std::string_view prefix, const Sources& sources,
                                           std::string_view suffix) {
  std::string_view path = sources.paths()[0];
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  std::string_view stem = path == "-" ? "stdin" : base_name(path);
  if (const size_t dot = stem.rfind('.'); dot != stem.npos && dot > 0) stem = stem.substr(0, dot);
  return std::string(prefix) + "_" + std::string(stem) + std::string(suffix);
}

void add_window_options(Options& options, WindowOptions& windows) {
  constexpr const char* kGroup = "Windows, for an input that holds accesses";
  options.push_back({kGroup, "--window-refs", "N", "Accesses in a window (default: 2000)",
                     [&](const std::string& value) {
                       windows.accesses = count_of("--window-refs", value, 1, UINT32_MAX);
                     }});
  options.push_back({kGroup, "--hll-bits", "N", "Precision of the estimate, 4 to 16 (default: 8)",
                     [&](const std::string& value) {
                       windows.hll_bits =
                           count_of("--hll-bits", value, SizedHyperLogLog::kLeastBits,
                                    SizedHyperLogLog::kMostBits);
                     }});
}

}  // namespace footfall::cli
