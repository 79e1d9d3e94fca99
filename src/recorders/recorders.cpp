// The table of recorders.
#include "recorders/recorders.h"

#include <algorithm>
#include "recorders/counting.h"
#include "recorders/instrumented.h"
#include "recorders/intel_pt.h"
#include "recorders/sampling.h"

namespace footfall {

namespace {

struct Recorder {
  bool (*suits)(const RunRequest&);
  RunOutcome (*record)(Run&);
};

// The first that suits a request takes it.
constexpr auto kRecorders = std::to_array<Recorder>({
    {[](const RunRequest& request) { return request.counting.has_value(); }, count_events},
    {[](const RunRequest& request) { return request.sampling || request.wants_timeline; },
     record_samples_and_timeline},
    {[](const RunRequest& request) { return request.engine == EngineChoice::kPt; },
     record_intel_pt},
    {[](const RunRequest& /*request*/) { return true; }, record_instrumented},
});

}  // namespace

RunOutcome record(Run& run) {
  const auto suits = [&](const Recorder& recorder) { return recorder.suits(run.request); };
  RunOutcome outcome = std::ranges::find_if(kRecorders, suits)->record(run);
  outcome.report.metadata = run.metadata;
  outcome.report.losses = run.losses.list();
  if (run.metadata.exits) outcome.report.add_exit_statuses(0, *run.metadata.exits);
  return outcome;
}

}  // namespace footfall
