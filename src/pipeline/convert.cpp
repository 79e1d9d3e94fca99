#include "pipeline/convert.h"

#include "analysis/trace/level_traffic.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/ctf/writer.h"
#include "formats/din/writer.h"
#include "formats/ffr/writer.h"
#include "formats/memsys/memtrace.h"
#include "formats/memsys/series_csv.h"
#include "formats/memsys/timeseries.h"
#include "formats/text/writer.h"
#include "pipeline/file_report.h"
#include "render/callgrind.h"
#include "render/profile_exports.h"
#include "render/summaries.h"
#include "render/timeline_exports.h"

namespace footfall {

namespace {

void warn_of_gaps(const Sources& sources, const RunTotals& totals) {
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

void to_pattern_config(Sources& sources, OutputFile& file) {
  TotalsCounter counter(sources.catalog(), sources.options().line_bytes(), std::nullopt);
  SeriesSummary series;
  StoredWindows stored(sources, {}, series);
  feed_accesses(sources, counter, kNoLimit, true, &stored);

  const RunTotals totals = stored.has_begun() ? totals_of(series) : counter.totals();
  if (!stored.has_begun() && totals.reads.accesses + totals.writes.accesses == 0)
    warn_of_no_accesses(sources);
  warn_of_gaps(sources, totals);
  file.write(render_pattern_config(totals, sources.metadata(), sources.losses().list()));
}

void to_csv(Sources& sources, OutputFile& file) {
  text::CsvWriter accesses(file, sources.catalog(), true);
  memsys::SeriesCsvWriter windows(file);
  StoredWindows stored(sources, {}, windows);
  feed_with_misses(sources, accesses, kNoLimit, &stored);
  if (stored.has_begun()) return;
  accesses.finish();
  check_flattening(sources, accesses);
}

void to_recording(Sources& sources, OutputFile& file) {
  std::optional<ffr::Writer> writer;
  const auto begin = [&]() -> ffr::Writer& {
    if (writer) return *writer;
    return writer.emplace(
        sources.catalog(), to_stored_json(sources.metadata()),
        [&file](std::string_view bytes) { file.write(bytes); }, ffr::Writer::Limits{});
  };
  const auto samples = [&]() -> SampleSink& {
    const AnalysisOptions& options = sources.options();
    if (!options.selection.is_everything() || options.profile.event)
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

void to_profile(Sources& sources, OutputFormat format, OutputFile& file) {
  const StackWeights weights = stacks_of(sources, format == OutputFormat::kSpeedscope);
  const SampleCatalog& catalog = sources.sample_catalog();
  const AnalysisOptions& options = sources.options();
  if (weights.rows.empty()) options.warn("there are no samples");
  if (std::ranges::count_if(weights.all_events, &StackWeights::EventTotal::samples) > 1 &&
      !options.profile.event)
    options.warn("only the samples of " + weights.event.name +
                 " are written; --event chooses others");
  if (format == OutputFormat::kFolded) return write_folded(weights, catalog, file);
  if (format == OutputFormat::kPprof) return write_pprof(weights, catalog, file);
  const std::vector<std::string> command = sources.metadata().command;
  write_speedscope(weights, catalog, shell_words(command.empty() ? sources.paths() : command),
                   file);
}

}  // namespace

void convert_to_ctf(Sources& sources, const std::string& path) {
  if (sources.options().timeline.since_ns || sources.options().timeline.until_ns)
    throw UsageError("--to ctf keeps all of a timeline; choose a part when reading the result");
  OutputFolder folder(path);
  ctf::Writer writer(folder.path());
  sources.read({.timeline = [&]() -> TimelineSink& { return writer; }});
  writer.finish();
  folder.commit();
}

void convert_to_level(Sources& sources, std::string_view level, OutputFile& file) {
  TotalsCounter counter(sources.catalog(), sources.options().line_bytes(), std::nullopt);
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

void convert(Sources& sources, OutputFormat format, const WindowOptions& windows,
             OutputFile& file) {
  switch (format) {
    case OutputFormat::kMemtrace: {
      memsys::MemtraceWriter writer(file);
      feed_with_misses(sources, writer, kNoLimit);
      return check_flattening(sources, writer);
    }
    case OutputFormat::kTimeseries: {
      memsys::TimeseriesWriter writer(file);
      return feed_windows(sources, {windows.accesses, windows.hll_bits, true}, writer);
    }
    case OutputFormat::kDin: {
      din::Writer writer(file);
      feed_accesses(sources, writer, kNoLimit, false);
      return check_flattening(sources, writer);
    }
    case OutputFormat::kPatternConfig:
      return to_pattern_config(sources, file);
    case OutputFormat::kCsv:
      return to_csv(sources, file);
    case OutputFormat::kRecording:
      return to_recording(sources, file);
    case OutputFormat::kCallgrind:
      return file.write(render_callgrind(report_on(sources, false)));
    case OutputFormat::kFolded:
    case OutputFormat::kPprof:
    case OutputFormat::kSpeedscope:
      return to_profile(sources, format, file);
    case OutputFormat::kPerfetto:
      return write_perfetto(timeline_of(sources), file);
    case OutputFormat::kChrome:
      return write_chrome(timeline_of(sources), file);
    case OutputFormat::kCtf:
      throw UsageError("--to ctf writes a folder; name a new one with -o");
  }
}

}  // namespace footfall
