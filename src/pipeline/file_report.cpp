#include "pipeline/file_report.h"

#include <utility>

#include "analysis/branches/bridges.h"
#include "base/error.h"
#include "pipeline/annotation.h"
#include "pipeline/branch_views.h"
#include "pipeline/memory_pipeline.h"
#include "pipeline/timeline_run.h"

namespace footfall {

StackWeights stacks_of(Sources& sources, bool keeps_order) {
  const AnalysisOptions& options = sources.options();
  StackCounter counter(sources.sample_catalog(),
                       {options.selection.pid, options.selection.thread, keeps_order});
  BranchAnalysis analysis(sources.catalog(), {});
  std::optional<FlowProfile> profile;
  sources.read({.samples = [&]() -> SampleSink& { return counter; },
                .branches = [&]() -> ExecutionConsumer& {
                  if (!profile)
                    analysis.serve(
                        profile.emplace(analysis.functions(), sources.sample_catalog(), counter));
                  return analysis;
                }});
  analysis.finish(sources.losses());
  if (profile) profile->note_losses(sources.losses());
  return counter.choose(options.profile.event);
}

TimelineReport timeline_of(Sources& sources) {
  TimelineRun run(sources, true);
  const Selection& selection = sources.options().selection;
  BranchAnalysis analysis(sources.catalog(), {selection.pid, selection.thread});
  FlowTimeline calls(analysis.functions(), run.sink());
  analysis.serve(calls);
  bool has_host = false;
  sources.read({.timeline = [&]() -> TimelineSink& {
                  has_host = true;
                  return run.sink();
                },
                .branches = [&]() -> ExecutionConsumer& {
                  if (!std::exchange(has_host, true)) run.sink().host("");
                  return analysis;
                }});
  analysis.finish(sources.losses());
  if (calls.counts_instructions())
    sources.options().warn(
        "the trace has no native times, so each instruction is drawn as one nanosecond");
  return run.finish();
}

Report report_on(Sources& sources, bool takes_all) {
  const AnalysisOptions& options = sources.options();
  StackCounter counter(sources.sample_catalog(), {options.selection.pid, options.selection.thread});
  std::function<SampleSink&()> samples;
  if (takes_all) samples = [&]() -> SampleSink& { return counter; };
  std::optional<TimelineRun> timeline;
  std::function<TimelineSink&()> begin_timeline;
  if (takes_all)
    begin_timeline = [&]() -> TimelineSink& {
      return timeline.emplace(sources, options.timeline.wants_picture).sink();
    };
  std::optional<MemoryPipeline> analysis;
  const auto begin = [&]() -> MemoryPipeline& {
    if (analysis) return *analysis;
    return analysis.emplace(sources.memory_config(), sources.catalog(),
                            options.jobs.value_or(usable_cores()));
  };
  std::optional<BranchAnalysis> flow;
  std::function<ExecutionConsumer&()> branches;
  if (takes_all) {
    branches = [&]() -> ExecutionConsumer& {
      return flow ? *flow
                  : flow.emplace(
                        sources.catalog(),
                        BranchAnalysis::Options{options.selection.pid, options.selection.thread});
    };
  }
  sources.read({.accesses = [&]() -> AccessConsumer& { return begin().accesses(); },
                .executions = [&]() -> ExecutionConsumer& { return begin().executions(); },
                .needs_details = false,
                .samples = samples,
                .timeline = begin_timeline,
                .takes_contents = takes_all,
                .branches = branches});

  Report report{sources.metadata(), sources.paths(), {}};
  if (timeline) report.timeline = timeline->finish();
  if (flow) report.branches = branch_report_of(*flow, sources);
  report.losses = sources.losses().list();
  if (analysis) analysis->finish(report);
  for (const xctrace::ListedTable& table : sources.listed_tables())
    report.export_advice.push_back({table.schema, xctrace::holds_samples(table.schema),
                                    xctrace::export_command(table, "APP.trace")});
  const ProfileOptions& wanted = options.profile;
  if (!sources.sample_catalog().events().empty()) {
    const StackWeights weights = counter.choose(wanted.event);
    // A hardware trace is an event that has no samples.
    if (flow && weights.rows.empty() && !wanted.event && !wanted.annotate) return report;
    ProfileReport& profile = report.profile.emplace(summarise(weights, sources.sample_catalog()));
    if (wanted.annotate) annotate(profile, *wanted.annotate, sources.catalog(), wanted.binaries);
  } else if (wanted.event || wanted.annotate) {
    throw Error(
        "--event and --annotate need a sampled profile; `footfall record --samples` makes one");
  }
  return report;
}

}  // namespace footfall
