#include "fuzz/analyse.h"

#include <cstdlib>

#include "base/error.h"
#include "compat/listing.h"
#include "memory/core/report.h"
#include "memory/report/callgrind.h"
#include "profile/report.h"
#include "report/writers.h"
#include "session/report_job.h"
#include "support/foreign_traces.h"

namespace footfall::test {

namespace {

template <class Work>
void with_sources(std::string_view bytes, std::string_view format, const Selection& selection,
                  Work work, const BinaryPlaces& binaries = {}) {
  AnalysisOptions options;
  options.input.binaries = binaries;
  options.input.format = format;
  options.input.selection = selection;
  options.input.jobs = 1;
  options.memory.caches = parse_caches("L1=1K:2,L2=6K:32");
  TraceSources sources(Input::from_memory("fuzz", bytes), options.input, options.memory);
  try {
    work(sources, options);
  } catch (const Error&) {
    return;
  }
}

}  // namespace

void analyse(std::string_view bytes, std::string_view format, const Selection& selection) {
  with_sources(bytes, format, selection, [](TraceSources& sources, const AnalysisOptions& options) {
    const Report report = report_on(sources, options);
    render_text(report, {});
    render_json(report, {});
    render_html(report, {});
    if (const auto* profile = report.find<ProfileReport>()) {
      uint64_t weight = 0;
      for (const ProfileFunction& row : profile->functions) weight += row.self.weight;
      if (weight != profile->whole.weight) std::abort();
      uint64_t samples = 0;
      for (const ProfileData& row : profile->data) samples += row.self.accesses.all.samples;
      if (!profile->data.empty() && samples != profile->whole.samples) std::abort();
    }
    if (!has_result<MemoryReport>(report)) return;
    render_callgrind(report);
    const auto& memory = report.get<MemoryReport>();
    uint64_t accesses = 0;
    for (const FunctionReport& row : memory.functions) accesses += row.cost.accesses();
    if (accesses != memory.totals.accesses()) std::abort();
  });
}

void fuzz_importer(std::string_view bytes, std::string_view format) {
  static const std::vector<ForeignTrace> kTraces = foreign_traces(1, 12);
  if (bytes.size() < 2) return;
  std::vector<std::string_view> starts = {""};
  for (const ForeignTrace& trace : kTraces) {
    if (trace.format == format) starts.push_back(trace.bytes);
  }
  std::string file(starts[static_cast<uint8_t>(bytes[0]) % starts.size()]);
  file.insert(file.size() - std::min<size_t>(file.size(), static_cast<uint8_t>(bytes[1])),
              bytes.substr(2));
  with_sources(file, format, {}, [](TraceSources& sources, const AnalysisOptions& /*options*/) {
    OutputFile nowhere("/dev/null");
    list_accesses(sources, {ListingFormat::kCsv}, kNoLimit, nowhere);
  });
}

void decode_trace(std::string_view bytes, const std::string& binary) {
  with_sources(bytes, "pt", {},
               [](TraceSources& sources, const AnalysisOptions& options) {
                 const Report whole = report_on(sources, options);
                 if (!has_result<BranchReport>(whole)) return;
                 const auto& report = whole.get<BranchReport>();
                 uint64_t instructions = 0;
                 for (const ThreadFlow& row : report.threads) instructions += row.instructions;
                 if (instructions != report.instructions) std::abort();
               },
               {{binary}, {}});
}

void list_series(std::string_view bytes) {
  with_sources(bytes, "", {}, [&](TraceSources& sources, const AnalysisOptions& /*options*/) {
    OutputFile nowhere("/dev/null");
    if (bytes.size() % 8 == 7) {
      plot_windows(sources, {}, ImageFormat::kSvg);
    } else {
      list_windows(sources, {static_cast<ListingFormat>(bytes.size() % 3)}, {}, nowhere);
    }
  });
}

}  // namespace footfall::test
