#include "pipeline/profile_inputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.h"
#include "capture/perf/kernel_code.h"
#include "capture/perf/sample_decoder.h"
#include "formats/perf/reader.h"
#include "formats/pt/perf_trace.h"
#include "metadata/credentials.h"

namespace footfall {

RunMetadata read_perf_data(Input& input, std::span<Input> side_files, const BinaryPlaces& places,
                           SampleCatalog& catalog, const PerfDestination& destination,
                           Losses& losses) {
  perf::Header header;
  pt::PerfTrace collector(input.name(), losses);
  perf::TraceSink* const trace_sink = destination.hardware_trace ? &collector : nullptr;
  if (destination.samples != nullptr) {
    SampleDecoder decoder(header, std::nullopt, places, catalog, *destination.samples, losses);
    perf::read(input, side_files, header, decoder, losses, destination.timeline, trace_sink);
    decoder.finish();
  } else {
    perf::RecordSink nobody;
    perf::read(input, side_files, header, nobody, losses, destination.timeline, trace_sink);
  }
  if (pt::Trace* trace = collector.finish(header)) {
    trace->is_of_running_kernel = is_of_this_machine(header);
    destination.hardware_trace(*trace);
  }
  RunMetadata metadata;
  metadata.command = hide_credentials(header.command);
  if (!metadata.command.empty()) metadata.command[0] = std::string(base_name(metadata.command[0]));
  if (!header.architecture.empty())
    metadata.machine = {header.cpu,   header.architecture, header.kernel_release,
                        header.cores, header.memory_bytes, {}};
  return metadata;
}

std::vector<std::string> perf_files_in(const std::string& folder) {
  const auto is_file = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
  };
  std::vector<std::string> paths = {std::filesystem::path(folder) / "data"};
  if (!is_file(paths[0]) || !perf::is_perf_data(open_file(paths[0]).peek(8))) return {};
  for (const std::string& path : files_under(folder)) {
    if (path.starts_with(paths[0] + ".") && parse_count(path.substr(paths[0].size() + 1)))
      paths.push_back(path);
  }
  return paths;
}

void refuse_bundle(const std::string& folder) {
  const std::string name = folder.substr(0, folder.find_last_not_of('/') + 1);
  std::error_code ignored;
  if (!std::filesystem::exists(name + "/form.template", ignored) && !name.ends_with(".trace"))
    return;
  throw Error(
      fmt::format("{0} is an Instruments bundle, which only macOS can read. There, list its tables "
                  "with `xctrace "
                  "export --input {1} --toc --output toc.xml`; `footfall report toc.xml` then "
                  "gives the command "
                  "for each, such as `xctrace export --input {1} --xpath "
                  "'/trace-toc/run[@number=\"1\"]/data/table[@schema=\"time-profile\"]' --output "
                  "time-profile.xml`",
                  name, shell_words({name})));
}

}  // namespace footfall
