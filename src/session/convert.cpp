#include "session/convert.h"

#include "base/error.h"
#include "base/text.h"
#include "branches/adapters.h"
#include "compat/level_traffic.h"
#include "compat/summary_json.h"
#include "formats/ctf/writer.h"
#include "formats/din/writer.h"
#include "formats/ffr/writer.h"
#include "formats/memsys/memtrace.h"
#include "formats/memsys/series_csv.h"
#include "formats/memsys/timeseries.h"
#include "formats/text/writer.h"
#include "memory/report/callgrind.h"
#include "profile/exports.h"
#include "session/report_job.h"
#include "timeline/exports.h"
#include "timeline/time_stacks.h"

namespace footfall {

namespace {

void warn_of_gaps(const TraceSources& sources, const RunTotals& totals) {
  const auto& warn = sources.options().warn;
  if (totals.images > 1)
    warn("the figures are sums over " + counted(totals.images, "process image") +
         ", so memory that those share counts once in each; --pid chooses a process");
  if (!totals.has_sizes) warn("the input has no sizes, so each access counts as one byte");
  if (!totals.footprint_lines)
    warn(
        "a time series does not tell how many lines the whole run touched, so workingset_size is "
        "null");
  if (!totals.microseconds)
    warn(
        "the input does not tell how long its run took, so execution_time, read_freq and "
        "write_freq are null");
}

void to_level(TraceSources& sources, std::string_view level, OutputFile& file) {
  TotalsCounter counter(sources.catalog(), sources.memory.cache_line_bytes(), std::nullopt);
  MemoryConfig config;
  size_t index = 0;
  const MemoryReport memory = feed_and_simulate(sources, counter, [&] {
    config = sources.memory_config();
    index = find_level(config, level);
    return config;
  });

  const RunTotals totals = counter.totals();
  if (memory.touches == 0) warn_of_no_accesses(sources);
  warn_of_gaps(sources, totals);
  file.write(render_pattern_config(traffic_at(index, totals, memory), config, totals,
                                   sources.metadata(), sources.losses().list()));
}

void to_pattern_config(const Conversion& conversion, OutputFile& file) {
  TraceSources& sources = conversion.sources;
  if (conversion.level) return to_level(sources, *conversion.level, file);
  TotalsCounter counter(sources.catalog(), sources.memory.cache_line_bytes(), std::nullopt);
  SeriesSummary series;
  StoredWindows stored(sources, {}, series);
  feed_accesses(sources, counter, kNoLimit, true, &stored);

  const RunTotals totals = stored.has_begun() ? totals_of(series) : counter.totals();
  if (!stored.has_begun() && totals.reads.accesses + totals.writes.accesses == 0)
    warn_of_no_accesses(sources);
  warn_of_gaps(sources, totals);
  file.write(render_pattern_config(totals, sources.metadata(), sources.losses().list()));
}

void to_csv(const Conversion& conversion, OutputFile& file) {
  TraceSources& sources = conversion.sources;
  text::CsvWriter accesses(file, sources.catalog(), true);
  memsys::SeriesCsvWriter windows(file);
  StoredWindows stored(sources, {}, windows);
  feed_with_misses(sources, accesses, kNoLimit, &stored);
  if (stored.has_begun()) return;
  accesses.finish();
  check_flattening(sources, accesses);
}

void to_recording(const Conversion& conversion, OutputFile& file) {
  TraceSources& sources = conversion.sources;
  std::optional<ffr::Writer> writer;
  const auto begin = [&]() -> ffr::Writer& {
    if (writer) return *writer;
    return writer.emplace(
        sources.catalog(), to_stored_json(sources.metadata()),
        [&file](std::string_view bytes) { file.write(bytes); }, ffr::Writer::Limits{});
  };
  const auto samples = [&]() -> SampleSink& {
    if (!sources.options().selection.is_everything() || conversion.options.profile.event)
      throw UsageError("--to ffr keeps all of a profile; choose a part when reading the result");
    return begin().samples(sources.sample_catalog());
  };
  bool has_branches = false;
  const auto branches = [&]() -> ExecutionConsumer& {
    if (!sources.options().selection.is_everything())
      throw UsageError(
          "--to ffr keeps all of a branch trace; choose a part when reading the result");
    has_branches = true;
    return begin();
  };
  sources.read({.accesses = begin, .executions = begin, .samples = samples, .branches = branches});
  begin().finish(to_stored_json(sources.metadata()), sources.losses());
  if (const std::string failure = begin().failure(); !failure.empty()) throw Error(failure);
  if (begin().accesses() == 0 && !has_branches && sources.sample_catalog().events().empty())
    warn_of_no_accesses(sources);
}

void to_memtrace(const Conversion& conversion, OutputFile& file) {
  memsys::MemtraceWriter writer(file);
  feed_with_misses(conversion.sources, writer, kNoLimit);
  check_flattening(conversion.sources, writer);
}

void to_timeseries(const Conversion& conversion, OutputFile& file) {
  memsys::TimeseriesWriter writer(file);
  feed_windows(conversion.sources, {conversion.windows.accesses, conversion.windows.hll_bits, true},
               writer);
}

void to_din(const Conversion& conversion, OutputFile& file) {
  din::Writer writer(file);
  feed_accesses(conversion.sources, writer, kNoLimit, false);
  check_flattening(conversion.sources, writer);
}

void to_callgrind(const Conversion& conversion, OutputFile& file) {
  AnalysisOptions options = conversion.options;
  options.takes_all = false;
  options.memory.wants_small_scales = false;
  file.write(render_callgrind(report_on(conversion.sources, options)));
}

StackWeights stacks_of_timeline(InputTimeline& run, const std::string& event, Sources& sources) {
  const TimelineReport timeline = run.finish();
  StackCounter counter(sources.sample_catalog(), {});
  add_as_samples(time_stacks(timeline, event == "wall" ? StackTime::kWall : StackTime::kBlocked),
                 event, sources.sample_catalog(), counter);
  StackWeights weights = counter.choose(event);
  if (weights.rows.empty()) sources.options().warn("the timeline has no " + event + " time");
  return weights;
}

// The stacks of the chosen event, process and thread. A branch trace's instructions stand for
// samples, and so does the blocked time of a timeline that has none.
StackWeights stacks_of(const Conversion& conversion, bool keeps_order) {
  Sources& sources = conversion.sources;
  const InputOptions& options = sources.options();
  const std::optional<std::string>& event = conversion.options.profile.event;
  std::optional<InputTimeline> run;
  const auto timeline = [&]() -> TimelineSink& { return run.emplace(sources, false).sink(); };
  if (event == "blocked" || event == "wall") {
    sources.state().uses.insert(Use::kSamples);
    sources.read({.timeline = timeline});
    if (!run) throw UsageError("--event " + *event + " needs a timeline");
    return stacks_of_timeline(*run, *event, sources);
  }
  StackCounter counter(sources.sample_catalog(),
                       {options.selection.pid, options.selection.thread, keeps_order});
  BranchAnalysis analysis(sources.catalog(), {});
  std::optional<FlowProfile> profile;
  sources.read({.samples = [&]() -> SampleSink& { return counter; },
                .timeline = options.has_time_window() ? nullptr : std::function(timeline),
                .branches = [&]() -> ExecutionConsumer& {
                  if (!profile)
                    analysis.serve(
                        profile.emplace(analysis.functions(), sources.sample_catalog(), counter));
                  return analysis;
                }});
  analysis.finish(sources.losses());
  if (profile) profile->note_losses(sources.losses());
  if (run && sources.sample_catalog().events().empty()) {
    if (event)
      throw UsageError("--event: a timeline with no samples has the events blocked and wall");
    return stacks_of_timeline(*run, "blocked", sources);
  }
  StackWeights weights = counter.choose(event);
  if (weights.rows.empty()) options.warn("there are no samples");
  if (std::ranges::count_if(weights.all_events, &StackWeights::EventTotal::samples) > 1 && !event)
    options.warn("only the samples of " + weights.event.name +
                 " are written; --event chooses others");
  if (!weights.accesses.empty())
    options.warn("this format has no data addresses, latencies or levels; --to ffr keeps them");
  return weights;
}

template <auto Write>
void to_profile(const Conversion& conversion, OutputFile& file) {
  Write(stacks_of(conversion, false), conversion.sources.sample_catalog(), file);
}

void to_speedscope(const Conversion& conversion, OutputFile& file) {
  Sources& sources = conversion.sources;
  const StackWeights weights = stacks_of(conversion, true);
  const std::vector<std::string> command = sources.metadata().command;
  write_speedscope(weights, sources.sample_catalog(),
                   shell_words(command.empty() ? sources.paths() : command), file);
}

// A branch trace's calls stand for a timeline.
TimelineReport timeline_of(Sources& sources) {
  InputTimeline run(sources, true);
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

template <auto Write>
void to_timeline(const Conversion& conversion, OutputFile& file) {
  Write(timeline_of(conversion.sources), file);
}

void refuse_ctf_stream(const Conversion& /*conversion*/, OutputFile& /*file*/) {
  throw UsageError("--to ctf writes a folder; name a new one with -o");
}

constexpr auto kExporters = std::to_array<Exporter>({
    {"memtrace", Exporter::kRecording, to_memtrace},
    {"timeseries", Exporter::kRecording, to_timeseries},
    {"patternconfig", Exporter::kText, to_pattern_config},
    {"csv", Exporter::kTextTrace, to_csv},
    {"din", Exporter::kTextTrace, to_din},
    {"ffr", Exporter::kRecording, to_recording},
    {"callgrind", Exporter::kText, to_callgrind},
    {"folded", Exporter::kText, to_profile<write_folded>},
    {"pprof", Exporter::kBinary, to_profile<write_pprof>},
    {"speedscope", Exporter::kText, to_speedscope},
    {"perfetto", Exporter::kBinary, to_timeline<write_perfetto>},
    {"chrome", Exporter::kText, to_timeline<write_chrome>},
    {"ctf", Exporter::kFolder, refuse_ctf_stream},
});

}  // namespace

std::span<const Exporter> exporters() { return kExporters; }

void convert_to_ctf(Sources& sources, const std::string& path) {
  if (sources.options().has_time_window() || !sources.options().selection.is_everything())
    throw UsageError("--to ctf keeps all of a timeline; choose a part when reading the result");
  OutputFolder folder(path);
  ctf::Writer writer(folder.path());
  sources.read({.timeline = [&]() -> TimelineSink& { return writer; }});
  writer.finish();
  folder.commit();
}

}  // namespace footfall
