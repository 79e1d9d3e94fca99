// The table of importers.
#include "formats/registry/importers.h"

#include <algorithm>
#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/champsim/reader.h"
#include "formats/ctf/files.h"
#include "formats/ctf/importer.h"
#include "formats/din/dialect.h"
#include "formats/dramsim/dialect.h"
#include "formats/drmemtrace/importer.h"
#include "formats/drmemtrace/reader.h"
#include "formats/ffr/importer.h"
#include "formats/ffr/reader.h"
#include "formats/lackey/dialect.h"
#include "formats/memsys/memtrace.h"
#include "formats/memsys/messages.h"
#include "formats/memsys/series_csv.h"
#include "formats/memsys/timeseries.h"
#include "formats/perf/reader.h"
#include "formats/perf_data/importer.h"
#include "formats/pinatrace/dialect.h"
#include "formats/pt/importer.h"
#include "formats/ramulator/dialect.h"
#include "formats/text/gem5_dialect.h"
#include "formats/text/reader.h"
#include "formats/text/unread.h"
#include "formats/tracedat/reader.h"
#include "formats/xctrace/importer.h"
#include "formats/xctrace/samples.h"

namespace footfall {

namespace {

template <bool (*HasMagic)(std::string_view)>
Certainty by_magic(const FileHead& head) {
  return HasMagic(head.bytes) ? Certainty::kByMagic : Certainty::kNo;
}

// A file that is known to be of a format that footfall does not read can fit a shape by chance.
Certainty by_shape(const FileHead& head, bool fits) {
  return fits && !text::refusal_of_binary(head.bytes) ? Certainty::kByShape : Certainty::kNo;
}

template <memsys::Content Wanted>
Certainty recognise_memsys(const FileHead& head) {
  const std::optional<memsys::Shape> shape = memsys::shape_of(head.bytes);
  return by_shape(head, shape && shape->content == Wanted);
}

template <champsim::Variant Wanted>
Certainty recognise_champsim(const FileHead& head) {
  return by_shape(head, champsim::variant_of(head.bytes) == Wanted);
}

Certainty recognise_ctf(const FileHead& head) {
  return ctf::is_part_of_trace(head.name, head.bytes) ? Certainty::kByMagic : Certainty::kNo;
}

bool is_xctrace(std::string_view head) {
  return xctrace::is_export(head) || xctrace::is_contents(head);
}

void import_memtrace(Input& input, ImportContext& context) {
  memsys::read_memtrace(input, context.import_for(input.name()));
}

void import_timeseries(Input& input, ImportContext& context) {
  memsys::read_timeseries(input, context.windows(input.name()), context.state.losses);
}

template <champsim::Variant Which>
void import_champsim(Input& input, ImportContext& context) {
  champsim::read(input, Which, context.import_for(input.name()));
}

void import_trace_dat(Input& input, ImportContext& context) {
  tracedat::read(input, context.timeline(input.name()), context.state.losses);
}

template <text::Radix... Forced>
void import_table(LineReader& lines, ImportContext& context) {
  text::read(lines, {Forced...}, context.import_for(lines.name()));
}

void import_series_csv(LineReader& lines, ImportContext& context) {
  memsys::read_series_csv(lines, context.windows(lines.name()), context.state.losses);
}

using enum Importer::Gives;

// Of two importers that are equally sure of a file, the earlier reads it. Readers finish in this
// order too.
constexpr auto kImporters = std::to_array<Importer>({
    {.name = "ffr",
     .gives = kOther,
     .recognise = by_magic<ffr::is_recording>,
     .open = each_file<ffr::import_recording>},
    {.name = "memtrace",
     .recognise = recognise_memsys<memsys::Content::kMemtrace>,
     .open = each_file<import_memtrace>},
    {.name = "timeseries",
     .gives = kOther,
     .recognise = recognise_memsys<memsys::Content::kTimeseries>,
     .open = each_file<import_timeseries>},
    {.name = "drmemtrace",
     .gives = kOther,
     .recognise = by_magic<drmemtrace::is_trace>,
     .folders = Certainty::kByName,
     .open = drmemtrace::open_reader},
    {.name = "champsim",
     .recognise = recognise_champsim<champsim::Variant::kStandard>,
     .open = each_file<import_champsim<champsim::Variant::kStandard>>},
    {.name = "champsim-cloudsuite",
     .recognise = recognise_champsim<champsim::Variant::kCloudSuite>,
     .open = each_file<import_champsim<champsim::Variant::kCloudSuite>>},
    {.name = "perf",
     .gives = kOther,
     .recognise = by_magic<perf::is_perf_data>,
     .folders = Certainty::kByShape,
     .open = perf::open_reader},
    {.name = "xctrace",
     .gives = kOther,
     .recognise = by_magic<is_xctrace>,
     .folders = Certainty::kByName,
     .open = xctrace::open_reader},
    {.name = "ctf",
     .gives = kOther,
     .recognise = recognise_ctf,
     .folders = Certainty::kByMagic,
     .open = ctf::open_reader},
    {.name = "trace-dat",
     .gives = kOther,
     .recognise = by_magic<perf::is_tracing_data>,
     .open = each_file<import_trace_dat>},
    {.name = "pt", .gives = kOther, .recognise = pt::recognise, .open = pt::open_reader},
    {.name = "text", .read_lines = import_table<>},
    {.name = "text-hex", .read_lines = import_table<text::Radix::kHex>},
    {.name = "text-decimal", .read_lines = import_table<text::Radix::kDecimal>},
    {.name = "lackey", .dialect = lackey::make_dialect},
    {.name = "din", .dialect = din::make_dialect},
    {.name = "pinatrace", .dialect = pinatrace::make_dialect},
    {.name = "ramulator", .dialect = ramulator::make_dialect},
    {.name = "dramsim", .dialect = dramsim::make_dialect},
    {.name = "gem5", .dialect = gem5::make_dialect},
    {.name = "", .gives = kOther, .read_lines = import_series_csv},
});

std::vector<std::string_view> importer_names() {
  std::vector<std::string_view> names;
  for (const Importer& importer : kImporters) {
    if (!importer.name.empty()) names.push_back(importer.name);
  }
  return names;
}

}  // namespace

std::span<const Importer> importers() { return kImporters; }

const Importer& importer_named(std::string_view name) {
  const auto* const found = std::ranges::find(kImporters, name, &Importer::name);
  if (found == kImporters.end()) throw UsageError("there is no input format " + excerpt(name));
  return *found;
}

const Importer* recognise(const FileHead& head) {
  const Importer* surest = nullptr;
  Certainty best = Certainty::kNo;
  for (const Importer& importer : kImporters) {
    if (importer.recognise == nullptr || best == Certainty::kByMagic) continue;
    if (const Certainty certainty = importer.recognise(head); certainty > best) {
      surest = &importer;
      best = certainty;
    }
  }
  return surest;
}

bool is_json(std::string_view head) {
  const std::string text = to_utf8(head.substr(0, kFormatHeadBytes));
  const size_t brace = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  const size_t quote = text.find_first_not_of(" \t\r\n", brace + 1);
  return quote != text.npos && text[brace] == '{' && text[quote] == '"' &&
         recognise({"", head}) == nullptr;
}

void add_input_options(OptionSet& options, InputOptions& input) {
  const auto take = [&input](const std::string& value) {
    const std::vector<std::string_view> names = importer_names();
    input.format = names[parse_choice("--input-format", value, names)];
  };
  options.add({"Input", "--input-format", "NAME",
               "The input's format, such as din, ramulator or text-hex, for a file whose content "
               "does not show it",
               take, importer_names()});
  options.add(jobs_option("Input", input));
}

}  // namespace footfall
