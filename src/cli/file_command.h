#pragma once

#include "cli/command.h"
#include "compat/feeds.h"
#include "compat/listing.h"
#include "session/analysis.h"
#include "session/outputs.h"

namespace footfall::cli {

// What the commands share that read files and write one output.
class FileCommand : public Command {
 public:
  int execute(std::vector<std::string> operands) final;

 protected:
  virtual void work(TraceSources& sources) = 0;

  // Throws unless the output can be written there.
  static const std::string& checked(const std::string& path, const Sources& sources);

  // Opens the output, which is checked first. A trace in CSV or din keeps an older one.
  OutputFile open_output(const Sources& sources, bool is_text_trace) const;

  // Throws UsageError if its options do not fit together.
  void check_listing(const Listing& listing) const;
  Option output_option(std::string help);
  void add_listing_options(OptionSet& options, Listing& listing);
  // Those that choose among the inputs, and how warnings are treated.
  void add_source_options(OptionSet& options);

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

}  // namespace footfall::cli
