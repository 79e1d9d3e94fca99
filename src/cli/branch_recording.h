// `footfall record --branches`: its options, which are sptcmd's, and the choice of an engine.
#pragma once

#include <set>

#include "cli/common_options.h"

namespace footfall::cli {

class BranchRecording {
 public:
  void add_options(Options& options);
  // One of them that was given, or empty.
  std::string any_option() const { return given_.empty() ? "" : *given_.begin(); }

  // `path` is that of -o, if it was given. Returns the exit status.
  int execute(RunRequest request, const std::optional<std::string>& path, bool follows_all,
              const Outputs& outputs);

 private:
  bool has(const std::string& option) const { return given_.contains(option); }
  bool chooses_hardware() const;
  void resolve_places(const RunRequest& request, bool has_kernel);
  std::vector<std::string> notes_on_options(bool is_hardware) const;
  int record_with_hardware(const RunRequest& request, const Outputs& outputs) const;
  int use_holder(const RunRequest& request, const Outputs& outputs) const;
  bool conclude(const RunRequest& request, const RunOutcome& outcome, const Outputs& outputs,
                std::string_view engine) const;

  BranchRequest branches_;
  std::optional<bool> wants_hardware_;
  std::vector<std::pair<std::string, std::string>> places_;  // options and their values
  std::set<std::string> given_;
};

}  // namespace footfall::cli
