#pragma once

#include "branches/analysis.h"
#include "memory/options.h"
#include "output/report.h"
#include "profile/options.h"
#include "profile/stack_weights.h"
#include "timeline/input_timeline.h"

namespace footfall {

// What the user can choose about the analysis of inputs.
struct AnalysisOptions {
  InputOptions input;
  MemoryOptions memory;
  ProfileOptions profile;
  bool takes_all = true;               // if not, an input that holds no accesses is refused
  bool wants_timeline_slices = false;  // for the page
};

// The analyses of all that is not a memory access. Each is made when an input first has its data.
class OtherAnalyses {
 public:
  OtherAnalyses(Sources& sources, const AnalysisOptions& options);

  void connect(Destination& destination);
  // The weight of each event's samples so far.
  std::vector<uint64_t> sample_weights() const { return counter_.weights(); }
  void add_results(Report& report);

 private:
  Sources& sources_;
  const AnalysisOptions& options_;
  StackCounter counter_;
  std::optional<InputTimeline> timeline_;
  std::optional<BranchAnalysis> flow_;
};

}  // namespace footfall
