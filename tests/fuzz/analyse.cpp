#include "fuzz/analyse.h"

#include <cstdlib>

#include "base/error.h"
#include "pipeline/file_report.h"
#include "pipeline/listing.h"
#include "render/callgrind.h"
#include "render/html.h"
#include "support/foreign_traces.h"

namespace footfall::test {

namespace {

template <class Work>
void with_sources(std::string_view bytes, std::optional<InputFormat> format,
                  const Selection& selection, Work work, const BinaryPlaces& binaries = {}) {
  AnalysisOptions options;
  options.profile.binaries = binaries;
  options.input_format = format;
  options.selection = selection;
  options.caches = parse_caches("L1=1K:2,L2=6K:32");
  options.jobs = 1;
  Sources sources(Input::from_memory("fuzz", bytes), options);
  try {
    work(sources);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

void analyse(std::string_view bytes, std::optional<InputFormat> format,
             const Selection& selection) {
  with_sources(bytes, format, selection, [](Sources& sources) {
    const Report report = report_on(sources);
    render_text(report, {});
    render_json(report, {});
    render_html(report, {}, {});
    if (report.profile) {
      uint64_t weight = 0;
      for (const ProfileFunction& row : report.profile->functions) weight += row.self.weight;
      if (weight != report.profile->whole.weight) std::abort();
    }
    if (!report.memory) return;
    render_callgrind(report);
    const MemoryReport memory = report.memory.value_or(MemoryReport{});
    uint64_t accesses = 0;
    for (const FunctionReport& row : memory.functions) accesses += row.cost.reads + row.cost.writes;
    if (accesses != memory.totals.accesses()) std::abort();
  });
}

void fuzz_importer(std::string_view bytes, InputFormat format) {
  static const std::vector<ForeignTrace> kTraces = foreign_traces(1, 12);
  if (bytes.size() < 2) return;
  std::vector<std::string_view> starts = {""};
  for (const ForeignTrace& trace : kTraces) {
    if (trace.format == format) starts.push_back(trace.bytes);
  }
  std::string file(starts[static_cast<uint8_t>(bytes[0]) % starts.size()]);
  file.insert(file.size() - std::min<size_t>(file.size(), static_cast<uint8_t>(bytes[1])),
              bytes.substr(2));
  with_sources(file, format, {}, [](Sources& sources) {
    OutputFile nowhere("/dev/null");
    list_accesses(sources, {ListingFormat::kCsv}, kNoLimit, nowhere);
  });
}

void decode_trace(std::string_view bytes, const std::string& binary) {
  with_sources(bytes, InputFormat::kIntelPt, {},
               [](Sources& sources) {
                 const BranchReport report = report_on(sources).branches.value_or(BranchReport{});
                 uint64_t instructions = 0;
                 for (const ThreadFlow& row : report.threads) instructions += row.instructions;
                 if (instructions != report.instructions) std::abort();
               },
               {{binary}, {}});
}

void list_series(std::string_view bytes) {
  with_sources(bytes, std::nullopt, {}, [&](Sources& sources) {
    OutputFile nowhere("/dev/null");
    if (bytes.size() % 8 == 7) {
      plot_windows(sources, {}, ImageFormat::kSvg);
    } else {
      list_windows(sources, {static_cast<ListingFormat>(bytes.size() % 3)}, {}, nowhere);
    }
  });
}

}  // namespace footfall::test
