#pragma once

#include "capture/pt/pmu.h"
#include "formats/common/input_options.h"
#include "model/flow_choice.h"

namespace footfall {

// The options of `record --branches`, which follow those of simple-pt's sptcmd.
struct BranchRequest {
  FlowChoice choice;
  std::vector<std::pair<std::string, std::string>> places;  // unresolved (option, value) pairs
  std::vector<std::string> words;                           // the options that set `choice`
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

// Resolves `branches.places` into `branches.choice`. `program` may be empty.
void resolve_places(BranchRequest& branches, const std::string& program,
                    const std::vector<std::string>& search_paths);

// Returns a note for each given option that the engine cannot honour.
std::vector<std::string> notes_on_options(const OptionSet& options, const BranchRequest& branches,
                                          bool is_hardware);

// The part of the filter that the processor cannot apply, and so the decoder must.
FlowChoice decoder_filter(FlowChoice choice);

Option sideband_option(InputOptions& input);

}  // namespace footfall
