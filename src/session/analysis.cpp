#include "session/analysis.h"

#include "base/error.h"
#include "branches/views.h"
#include "profile/annotation.h"

namespace footfall {

OtherAnalyses::OtherAnalyses(Sources& sources, const AnalysisOptions& options)
    : sources_(sources),
      options_(options),
      counter_(sources.sample_catalog(),
               {options.input.selection.pid, options.input.selection.thread}) {
  if (options.profile.annotate) sources.state().uses.insert(Use::kBinaries);
}

void OtherAnalyses::connect(Destination& destination) {
  destination.samples = [this]() -> SampleSink& { return counter_; };
  destination.timeline = [this]() -> TimelineSink& {
    return timeline_.emplace(sources_, options_.wants_timeline_slices).sink();
  };
  destination.branches = [this]() -> ExecutionConsumer& {
    const Selection& selection = options_.input.selection;
    return flow_ ? *flow_
                 : flow_.emplace(sources_.catalog(),
                                 BranchAnalysis::Options{selection.pid, selection.thread});
  };
}

void OtherAnalyses::add_results(Report& report) {
  if (timeline_) report.add(timeline_->finish());
  if (flow_) report.add(branch_report_of(*flow_, sources_));
  if (!sources_.state().export_advice.empty()) report.add(sources_.state().export_advice);

  const ProfileOptions& wanted = options_.profile;
  const bool is_asked_for = wanted.event || wanted.annotate;
  if (sources_.sample_catalog().events().empty()) {
    if (!is_asked_for) return;
    throw UsageError(
        "--event and --annotate need a sampled profile; `footfall record --samples` makes one");
  }
  const StackWeights weights = counter_.choose(wanted.event);
  // A hardware trace is an event that has no samples.
  if (flow_ && weights.rows.empty() && !is_asked_for) return;
  ProfileReport& profile = report.add(summarise(weights, sources_.sample_catalog()));
  if (wanted.annotate)
    annotate(profile, *wanted.annotate, sources_.catalog(), options_.input.binaries,
             report.metadata.source_digests);
}

}  // namespace footfall
