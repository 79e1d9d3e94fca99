#include "pipeline/file_report.h"

#include <utility>

#include "analysis/branches/bridges.h"
#include "analysis/memory/curve_estimator.h"
#include "base/crew.h"
#include "base/error.h"
#include "pipeline/annotation.h"
#include "pipeline/branch_views.h"
#include "pipeline/exit_statuses.h"
#include "pipeline/memory_pipeline.h"
#include "pipeline/shared_work.h"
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

namespace {

// The ranks of the recordings that one reader takes.
class RanksInTurn {
 public:
  explicit RanksInTurn(Sources& sources, const StackCounter* counter = nullptr)
      : sources_(sources), counter_(counter) {}

  void after_recording(const std::string& name, const RunMetadata& metadata) {
    const std::vector<uint64_t> weights = counter_ != nullptr ? counter_->weights() : before_;
    before_.resize(weights.size());
    if (std::optional<RankRow> row = rank_row(recordings_++, name, metadata)) {
      for (size_t event = 0; event < weights.size(); ++event)
        row->add(sources_.sample_catalog().events()[event].name, weights[event] - before_[event]);
      rows_.push_back(std::move(*row));
    }
    before_ = weights;
  }

  // Only samples can be told apart here, and those of another tool would count as those of the
  // recording after them.
  std::optional<RankReport> finish(bool has_accesses) {
    const size_t inputs = std::max<size_t>(sources_.paths().size(), recordings_);
    sources_.losses().add_all(faults_of_ranks(rows_, inputs));
    std::optional<RankReport> report = compare_ranks(rows_);
    if (report && has_accesses) {
      sources_.options().warn(
          "the ranks are added up, but not compared: that needs each as an uncompressed file");
    }
    if (report && (recordings_ < inputs || report->spread.empty())) report.reset();
    return report;
  }

 private:
  Sources& sources_;
  const StackCounter* counter_;
  std::vector<uint64_t> before_;  // the weight of each event's samples
  std::vector<RankRow> rows_;
  uint32_t recordings_ = 0;
};

Report estimate_in_turn(Sources& sources) {
  const AnalysisOptions& options = sources.options();
  const double rate = options.estimate.value_or(1);
  Crew crew(options.threads());
  MemoryConfig config;
  std::optional<CurveEstimator> estimator;
  RanksInTurn ranks(sources);
  sources.read({.accesses = [&]() -> AccessConsumer& {
                  config = sources.memory_config();
                  return estimator.emplace(config, rate, sources.catalog());
                },
                .needs_details = false,
                .recordings = reading_with(crew, options),
                .after_recording = std::bind_front(&RanksInTurn::after_recording, &ranks)});
  if (!estimator) throw Error("--estimate needs an input that holds accesses");
  ranks.finish(true);
  Report report{sources.metadata(), sources.paths(), sources.losses().list()};
  report_estimate(config, rate, estimator->counts(), report);
  return report;
}

}  // namespace

Report report_on(Sources& sources, bool takes_all) {
  const AnalysisOptions& options = sources.options();
  const std::optional<WorkPlan> plan =
      sources.is_of_files() ? plan_work(sources.paths(), options) : std::nullopt;
  if (!plan) return report_in_turn(sources, takes_all);
  SharedWork work(*plan, options);
  work.work_on(plan->shares_of(0, 1));
  std::optional<Report> report = work.report();
  if (!report) return report_in_turn(sources, takes_all);
  sources.losses().add_all(report->losses);
  return std::move(*report);
}

Report report_in_turn(Sources& sources, bool takes_all) {
  if (sources.options().estimate) return estimate_in_turn(sources);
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
  Crew crew(options.threads());
  std::optional<MemoryPipeline> analysis;
  const auto begin = [&]() -> MemoryPipeline& {
    if (analysis) return *analysis;
    return analysis.emplace(sources.memory_config(), sources.catalog(), crew);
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
  RanksInTurn ranks(sources, &counter);
  sources.read({.accesses = [&]() -> AccessConsumer& { return begin().accesses(); },
                .executions = [&]() -> ExecutionConsumer& { return begin().executions(); },
                .needs_details = false,
                .samples = samples,
                .timeline = begin_timeline,
                .takes_contents = takes_all,
                .branches = branches,
                .recordings = reading_with(crew, options),
                .after_recording = std::bind_front(&RanksInTurn::after_recording, &ranks)});

  Report report{sources.metadata(), sources.paths(), {}};
  if (timeline) report.timeline = timeline->finish();
  if (flow) report.branches = branch_report_of(*flow, sources);
  std::optional<RankReport> sampled_ranks = ranks.finish(analysis.has_value());
  report.losses = sources.losses().list();
  if (analysis) analysis->finish(report);
  // One reader does not tell its inputs apart, so a pid that has different ends in two has none.
  if (report.metadata.exits) note_exit_statuses(report, 0, *report.metadata.exits);
  note_exit_statuses(report, 0, {{"", std::nullopt, sources.pids_without_exits()}});
  for (const xctrace::ListedTable& table : sources.listed_tables())
    report.export_advice.push_back({table.schema, xctrace::holds_samples(table.schema),
                                    xctrace::export_command(table, "APP.trace")});
  const ProfileOptions& wanted = options.profile;
  if (!sources.sample_catalog().events().empty()) {
    const StackWeights weights = counter.choose(wanted.event);
    // A hardware trace is an event that has no samples.
    if (flow && weights.rows.empty() && !wanted.event && !wanted.annotate) return report;
    ProfileReport& profile = report.profile.emplace(summarise(weights, sources.sample_catalog()));
    report.ranks = std::move(sampled_ranks);
    if (wanted.annotate)
      annotate(profile, *wanted.annotate, sources.catalog(), wanted.binaries,
               report.metadata.source_digests);
  } else if (wanted.event || wanted.annotate) {
    throw UsageError(
        "--event and --annotate need a sampled profile; `footfall record --samples` makes one");
  }
  return report;
}

}  // namespace footfall
