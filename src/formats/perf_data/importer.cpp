#include "formats/perf_data/importer.h"

#include <filesystem>
#include "base/text.h"
#include "formats/perf/kernel_code.h"
#include "formats/perf/reader.h"
#include "formats/perf/sample_decoder.h"
#include "formats/pt/importer.h"
#include "formats/pt/perf_trace.h"

namespace footfall::perf {

namespace {

class DroppedSamples final : public SampleSink {
 public:
  void add(const Sample& /*sample*/) override {}
};

class PerfFiles final : public FormatReader {
 public:
  explicit PerfFiles(ImportContext& context) : context_(context) {}

  void read(Input& input, bool /*is_member*/) override { read_file(input, {}); }

  // `perf record --threads` writes a folder, with a file `data` and one more for each thread.
  bool read_folder(const std::string& folder) override {
    const std::string first = std::filesystem::path(folder) / "data";
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(first, ignored) ||
        !is_perf_data(open_file(first).peek(8)))
      return false;
    context_.check_folder_format(folder, "perf");
    std::vector<Input> files;
    files.push_back(context_.open(first));
    for (const std::string& path : files_under(folder)) {
      if (path.starts_with(first + ".") && parse_count(path.substr(first.size() + 1)))
        files.push_back(context_.open(path));
    }
    read_file(files[0], std::span(files).subspan(1));
    return true;
  }

 private:
  void read_file(Input& input, std::span<Input> side_files) {
    InputState& state = context_.state;
    state.uses.insert(Use::kBinaries);
    bool has_timeline = false;
    const auto timeline = [&] {
      has_timeline = true;
      return context_.spare_timeline(input.name(), false);
    };
    Header header;
    pt::PerfTrace collector(input.name(), state.losses);
    TraceSink* const trace_sink = context_.wants_spare_branches() ? &collector : nullptr;
    const bool wants_samples = !context_.wants_only_timeline() && !context_.wants_only_branches();
    if (wants_samples) {
      SampleDecoder decoder(header, std::nullopt, context_.options.binaries, state.sample_catalog,
                            context_.samples(input.name()), state.losses);
      perf::read(input, side_files, header, decoder, state.losses, timeline, trace_sink);
      decoder.finish();
    } else if (context_.wants_only_timeline()) {
      context_.warn_of_dropped_profile(input.name());
      // The samples are still decoded, for the stacks of waits.
      SampleCatalog catalog(state.sample_catalog.names());
      DroppedSamples dropped;
      SampleDecoder decoder(header, std::nullopt, context_.options.binaries, catalog, dropped,
                            state.losses);
      perf::read(input, side_files, header, decoder, state.losses, timeline, trace_sink);
      decoder.finish();
    } else {
      RecordSink nobody;
      perf::read(input, side_files, header, nobody, state.losses, timeline, trace_sink);
    }
    if (pt::Trace* trace = collector.finish(header)) {
      trace->is_of_running_kernel = is_of_this_machine(header);
      pt::import_trace(*trace, context_);
    } else if (context_.wants_only_branches()) {
      throw Error(input.name() +
                  " holds no Intel PT; record that with `perf record -e intel_pt//u`");
    } else if (!wants_samples && !has_timeline) {
      throw Error(input.name() +
                  " holds no timeline; record one with `perf sched record`, or with `perf record "
                  "--switch-events --sample-cpu`");
    }
    if (state.formats.empty()) state.metadata = metadata_of(header);
  }

  static RunMetadata metadata_of(const Header& header) {
    RunMetadata metadata;
    metadata.command = hide_credentials(header.command);
    if (!metadata.command.empty())
      metadata.command[0] = std::string(base_name(metadata.command[0]));
    if (!header.architecture.empty())
      metadata.machine = {header.cpu,   header.architecture, header.kernel_release,
                          header.cores, header.memory_bytes, {}};
    return metadata;
  }

  ImportContext& context_;
};

}  // namespace

std::unique_ptr<FormatReader> open_reader(ImportContext& context) {
  return std::make_unique<PerfFiles>(context);
}

}  // namespace footfall::perf
