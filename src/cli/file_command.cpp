#include "cli/file_command.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/registry/importers.h"
#include "selection/options.h"

namespace footfall::cli {

int FileCommand::execute(std::vector<std::string> operands) {
  if (operands.empty()) throw UsageError("no input; name a file, or - for standard input");
  outputs_.connect_to_terminal(analysis_.input);
  TraceSources sources(std::move(operands), analysis_.input, analysis_.memory);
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
  return text_option({"Output", "-o,--output", "FILE", std::move(help)}, output_);
}

void FileCommand::add_listing_options(OptionSet& options, Listing& listing) {
  constexpr uint64_t kMostIndent = 64;
  options.add(
      output_option("Write to this file. --format chooses its format, whatever its suffix"));
  options.add(choice_option<ListingFormat>(
      {"Output", "--format", "FORMAT", "summary (the default), json or csv"},
      {"summary", "json", "csv"}, listing.format));
  options.add({"Output", "--indent", "N", "Indent each level of JSON by N spaces (default: 2)",
               [this, &listing](const std::string& value) {
                 has_indent_ = true;
                 listing.indent = count_of("--indent", value, 0, kMostIndent);
               }});
}

void FileCommand::add_source_options(OptionSet& options) {
  outputs_.add_strictness_options(options);
  add_part_options(options, analysis_.input.selection);
  add_filter_options(options, analysis_.input.selection);
  add_input_options(options, analysis_.input);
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

}  // namespace footfall::cli
