#pragma once

#include <deque>
#include "base/input.h"
#include "base/progress.h"
#include "formats/common/destination.h"
#include "formats/common/image_editors.h"
#include "formats/common/input_options.h"
#include "model/block_expander.h"
#include "model/import.h"
#include "selection/access_selector.h"
#include "selection/execution_selector.h"

namespace footfall {

// What reading has gathered beside the data itself.
struct InputState {
  std::vector<std::string> paths;
  InputOptions options;
  Catalog catalog{};
  SampleCatalog sample_catalog{catalog};
  Losses losses{};
  RunMetadata metadata{};                     // the first input's
  std::vector<std::string_view> formats{};    // the importer's name for each input
  std::vector<ExportAdvice> export_advice{};  // from a table of contents that came with no export
  std::vector<uint64_t> packet_counts{};      // of all Intel PT traces, by kind
  std::vector<uint32_t>
      pids_without_exits{};  // of inputs that do not say how their processes ended
  Uses uses{};
  bool refuses_unused_options = true;
};

// What importers are given. It leads each kind of data through the options' selectors to the
// command's Destination, and refuses what the command cannot take, by the input's `name`.
class ImportContext {
 public:
  ImportContext(InputState& gathered, const Destination& where, const ReadControl& how)
      : state(gathered),
        options(gathered.options),
        destination(where),
        control(how),
        progress_(options.show_progress) {}

  // Opens a file, and shows how far its reading has come.
  Input open(const std::string& path);
  // Throws UsageError if --input-format names another format than the folder's.
  void check_folder_format(const std::string& folder, std::string_view format) const;

  // For another tool's trace of accesses.
  Import import_for(const std::string& name);
  ExecutionConsumer& executions(const std::string& name);
  AccessConsumer& accesses(const std::string& name);
  SampleSink& samples(const std::string& name);
  WindowSink& windows(const std::string& name);
  TimelineSink& timeline(const std::string& name);
  ExecutionConsumer& branches(const std::string& name);

  // For an input that holds a timeline beside its samples; null if the timeline is to be left out.
  // One that `was_asked_for` by `record --timeline` also serves an export that finds no samples.
  TimelineSink* spare_timeline(const std::string& name, bool was_asked_for);
  void warn_of_dropped_profile(const std::string& name);
  bool wants_only_timeline() const;
  bool wants_only_branches() const;
  // Whether a hardware trace beside a profile's samples is to be read too.
  bool wants_spare_branches() const;

  void finish();

  InputState& state;
  const InputOptions& options;
  const Destination& destination;
  const ReadControl& control;

 private:
  void check_wants_accesses(const std::string& name) const;
  AccessConsumer& all_accesses();

  Progress progress_;
  bool has_series_ = false;
  bool has_warned_of_profile_ = false;
  std::string timeline_name_;  // of the input that has it
  AccessConsumer* accesses_ = nullptr;
  ExecutionConsumer* executions_ = nullptr;
  std::optional<BlockExpander> expander_;
  std::optional<ExecutionSelector> execution_selector_;
  std::optional<AccessSelector> access_selector_;
  std::deque<AccessImageEditor> editors_;
  std::optional<WindowCommandHider> window_hider_;
};

}  // namespace footfall
