#pragma once

#include "capture/pt/pmu.h"
#include "formats/common/input_options.h"
#include "model/flow_choice.h"

namespace footfall {

// What `record --branches` is asked for. Its options are sptcmd's.
struct BranchRequest {
  std::optional<bool> wants_hardware;  // otherwise Intel PT is used where it is there
  FlowChoice choice;
  std::vector<std::pair<std::string, std::string>>
      places;                      // options and values, yet to be resolved
  std::vector<std::string> words;  // the options that made the choice
  pt::RecordOptions hardware;
  std::optional<std::string> prefix;  // of simple-pt's files
  bool omits_kernel = false;
  bool omits_user = false;
  bool writes_nothing = false;
  bool traces_msrs = false;
  bool prints_registers = false;

  // For a trace that stays on between commands.
  bool enables = false;
  bool dumps = false;
  bool disables = false;
};

constexpr const char* kBranchOptions = "With --branches";

void add_branch_recording_options(OptionSet& options, BranchRequest& branches);

// Puts the request's places into its choice. `program` may be empty.
void resolve_places(BranchRequest& branches, const std::string& program,
                    const std::vector<std::string>& search_paths);

// A sentence on each option that was given, and that the engine has nothing for.
std::vector<std::string> notes_on_options(const OptionSet& options, const BranchRequest& branches,
                                          bool is_hardware);

// What the decoder must still leave out, once the processor has done its part.
FlowChoice left_to_decoder(FlowChoice choice);

// For reading simple-pt's files.
Option sideband_option(InputOptions& input);

}  // namespace footfall
