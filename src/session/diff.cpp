#include "session/diff.h"

#include "base/error.h"
#include "base/lines.h"
#include "base/unpack.h"
#include "formats/drmemtrace/reader.h"
#include "formats/registry/importers.h"
#include "report/writers.h"
#include "session/report_job.h"

namespace footfall {

namespace {

struct Side {
  std::string path;
  std::optional<Input> input{};  // unless it is a folder
  std::optional<RunMetrics> metrics{};
};

Side open_side(const std::string& path) {
  Side side{path};
  if (is_folder(path) || drmemtrace::is_raw(path)) return side;
  Input& input = side.input.emplace(decompressed(open_file(path)));
  if (!is_json(input.peek(kFormatHeadBytes))) return side;
  LineReader text(input);
  side.metrics = parse_run_metrics(input.name(), text.look_ahead(SIZE_MAX / 2));
  return side;
}

void adopt_shape(const Side& side, MemoryOptions& options) {
  if (!side.metrics || !side.metrics->has_memory) return;
  const MemoryConfig& shape = side.metrics->shape;
  if (!options.caches) options.caches = shape.caches;
  if (!options.line_size) options.line_size = shape.cache_line_bytes;
  if (!options.tlb) options.tlb = shape.tlb;
  if (!options.instruction_cache) options.instruction_cache = shape.instruction_cache;
  if (!options.costs && side.metrics->has_time) options.costs = shape.costs;
}

const RunMetrics& measure(Side& side, AnalysisOptions& options, Uses& uses) {
  if (side.metrics) return *side.metrics;
  Sources sources = side.input ? Sources(std::move(*side.input), options.input)
                               : Sources({side.path}, options.input);
  sources.state().refuses_unused_options = false;
  const RunMetrics& metrics = side.metrics.emplace(parse_run_metrics(
      sources.paths()[0], render_json(report_on(sources, options), std::nullopt)));
  uses.merge(sources.state().uses);
  if (metrics.has_memory) uses.insert({Use::kAccesses, Use::kCaches});
  adopt_shape(side, options.memory);
  return metrics;
}

}  // namespace

Comparison compare_files(const std::string& old_path, const std::string& new_path,
                         AnalysisOptions options, const std::vector<Gate>& gates) {
  Side before = open_side(old_path);
  Side after = open_side(new_path);
  if (before.metrics && after.metrics &&
      (options.memory.caches || options.memory.line_size || options.memory.tlb ||
       options.memory.instruction_cache || options.memory.costs ||
       !options.input.selection.is_everything())) {
    throw UsageError(
        "both inputs are reports, which cannot be simulated again or cut to a part; give "
        "recordings");
  }
  if (before.metrics && after.metrics && !options.input.format.empty())
    throw UsageError("--input-format would have no effect: both inputs are reports");
  for (const Side* side : {&before, &after}) {
    if (options.memory.costs && side->metrics && side->metrics->has_time &&
        side->metrics->shape.costs != *options.memory.costs)
      throw UsageError(side->path + " is a report whose costs differ from those of --machine");
  }
  options.memory.wants_small_scales = false;
  adopt_shape(before, options.memory);
  adopt_shape(after, options.memory);
  Uses uses;
  const RunMetrics& old_run = measure(before, options, uses);
  const RunMetrics& new_run = measure(after, options, uses);
  options.input.refuse_unused_options(uses);
  return compare(old_run, new_run, gates);
}

}  // namespace footfall
