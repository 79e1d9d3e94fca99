#pragma once

#include "cli/common_options.h"
#include "pipeline/feeds.h"
#include "pipeline/listing.h"

namespace footfall::cli {

// What the commands share that read files and write one output.
class FileCommand : public Command {
 public:
  int execute(std::vector<std::string> operands) final;

 protected:
  virtual void work(Sources& sources) = 0;

  // Throws unless the output can be written there.
  static const std::string& checked(const std::string& path, const Sources& sources);

  // Opens the output, which is checked first. A trace in CSV or din keeps an older one.
  OutputFile open_output(const Sources& sources, bool is_text_trace) const;

  // Throws UsageError if its options do not fit together.
  void check_listing(const Listing& listing) const;
  Option output_option(std::string help);
  void add_listing_options(Options& options, Listing& listing);
  // Those that choose among the inputs, and how warnings are treated.
  void add_source_options(Options& options);

  // To standard error, unless --quiet is given.
  void tell(const std::string& text) const;

  // "PREFIX_<the first input's stem>SUFFIX", in the current folder.
  static std::string named_after_input(std::string_view prefix, const Sources& sources,
                                       std::string_view suffix);

  AnalysisOptions& analysis() { return analysis_; }
  const std::optional<std::string>& output() const { return output_; }

 private:
  AnalysisOptions analysis_;
  Outputs outputs_;
  std::optional<std::string> output_;
  bool has_indent_ = false;
};

void add_window_options(Options& options, WindowOptions& windows);

}  // namespace footfall::cli
