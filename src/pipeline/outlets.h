// Where each kind of content goes: to a command's Destination, through the options' selectors.
// Whatever the command cannot take is refused here, by the input's name.
#pragma once

#include "analysis/selection/access_selector.h"
#include "analysis/selection/execution_selector.h"
#include "model/block_expander.h"
#include "pipeline/sources.h"

namespace footfall {

class Outlets {
 public:
  Outlets(Sources& sources, const Destination& destination)
      : sources_(sources), options_(sources.options()), destination_(destination) {}

  ExecutionConsumer& executions(const std::string& name);
  AccessConsumer& accesses(const std::string& name);
  SampleSink& samples(const std::string& name);
  WindowSink& windows(const std::string& name, bool is_first);
  TimelineSink& timeline(const std::string& name);
  ExecutionConsumer& branches(const std::string& name);

  // For an input that holds a timeline beside its samples; null if it is to be left out. One that
  // `was_asked_for` by `record --timeline` is never left out for an option's sake.
  TimelineSink* spare_timeline(const std::string& name, bool was_asked_for);
  bool wants_only_timeline() const;
  bool wants_only_branches() const;
  // Whether a hardware trace beside a profile's samples is to be read too.
  bool wants_spare_branches() const;

  void finish();

 private:
  void check_wants_accesses(const std::string& name) const;
  AccessConsumer& all_accesses();

  Sources& sources_;
  const AnalysisOptions& options_;
  const Destination& destination_;
  bool has_series_ = false;
  std::string timeline_name_;  // of the input that has it
  AccessConsumer* accesses_ = nullptr;
  ExecutionConsumer* executions_ = nullptr;
  std::optional<BlockExpander> expander_;
  std::optional<ExecutionSelector> execution_selector_;
  std::optional<AccessSelector> access_selector_;
};

}  // namespace footfall
