#include "pipeline/diff.h"

#include "base/error.h"
#include "base/lines.h"
#include "base/unpack.h"
#include "formats/drmemtrace/reader.h"
#include "pipeline/file_report.h"

namespace footfall {

namespace {

struct Side {
  std::string path;
  std::optional<Input> input{};  // unless it is a folder
  std::optional<Measured> measured{};
};

Side open_side(const std::string& path) {
  Side side{path};
  if (is_folder(path) || drmemtrace::is_raw(path)) return side;
  Input& input = side.input.emplace(decompressed(open_file(path)));
  if (!is_json(input.peek(kFormatHeadBytes))) return side;
  LineReader text(input);
  side.measured = parse_measured(input.name(), text.look_ahead(SIZE_MAX / 2));
  return side;
}

void adopt_shape(const Side& side, AnalysisOptions& options) {
  if (!side.measured || !side.measured->has_memory) return;
  const MemoryConfig& shape = side.measured->shape;
  if (!options.caches) options.caches = shape.caches;
  if (!options.line_size) options.line_size = shape.line_bytes;
  if (!options.tlb) options.tlb = shape.tlb;
}

const Measured& measure(Side& side, AnalysisOptions& options, OptionUses& uses) {
  if (side.measured) return *side.measured;
  Sources sources =
      side.input ? Sources(std::move(*side.input), options) : Sources({side.path}, options);
  sources.allow_unused_options();
  const Measured& measured = side.measured.emplace(
      parse_measured(sources.paths()[0], render_json(report_on(sources), std::nullopt)));
  uses.add(sources.uses());
  if (measured.has_memory) uses.add(kUsesOfMemoryReport);
  adopt_shape(side, options);
  return measured;
}

}  // namespace

Comparison compare_files(const std::string& old_path, const std::string& new_path,
                         AnalysisOptions options, const std::vector<Gate>& gates) {
  Side before = open_side(old_path);
  Side after = open_side(new_path);
  if (before.measured && after.measured &&
      (options.caches || options.line_size || options.tlb || !options.selection.is_everything())) {
    throw UsageError(
        "both inputs are reports, which cannot be simulated again or cut to a part; give "
        "recordings");
  }
  if (before.measured && after.measured && options.input_format)
    throw UsageError("--input-format would have no effect: both inputs are reports");
  const AnalysisOptions given = options;
  adopt_shape(before, options);
  adopt_shape(after, options);
  OptionUses uses;
  const Measured& old_run = measure(before, options, uses);
  const Measured& new_run = measure(after, options, uses);
  refuse_unused_options(given, uses);
  return compare(old_run, new_run, gates);
}

}  // namespace footfall
