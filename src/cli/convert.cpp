#include "session/convert.h"

#include <filesystem>

#include "base/error.h"
#include "base/recording_file.h"
#include "branches/options.h"
#include "cli/file_command.h"
#include "timeline/options.h"

namespace footfall::cli {

namespace {

class ConvertCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {"convert", "Write a trace or profile in another format",
            "[options] INPUT... --to FORMAT -o FILE",
            "  footfall convert app.ffr --to memtrace -o memtrace_1.pb\n"
            "  footfall convert app.ffr --to patternconfig -o memsyspatternconfig_app.json\n"
            "  footfall convert app.ffr --to patternconfig --level L2 -o l2.json\n"
            "  footfall convert app.ffr --to callgrind -o callgrind.out.app\n"
            "  footfall convert drmemtrace.app.dir --to ffr -o app.ffr\n"
            "  footfall convert perf.data --to pprof -o app.pb.gz\n"
            "\n"
            "Formats, by what the input holds:\n"
            "  accesses      memtrace, timeseries, patternconfig, csv, din, callgrind, ffr\n"
            "  samples       folded, pprof, speedscope, ffr\n"
            "  a timeline    perfetto, chrome, ctf; and folded or pprof for its stacks,\n"
            "                with --event blocked or --event wall\n"
            "  branches      folded, pprof, speedscope, perfetto, chrome, ffr\n"
            "\n"
            "A recording of accesses holds branches too. ffr keeps everything except a\n"
            "timeline. csv leaves out processes and instruction counts, memtrace leaves out\n"
            "sizes, and din leaves out sizes, threads and times."};
  }

  void add_options(OptionSet& options) override {
    std::vector<std::string_view> names;
    for (const Exporter& exporter : exporters()) names.push_back(exporter.name);
    options.add(choice_option<size_t>(
        {"Output", "--to", "FORMAT", "The format to write; the formats are listed below"}, names,
        format_));
    options.add(output_option("The file to write (default: standard output)"));
    options.add(text_option({"Output", "--level", "NAME",
                             "With --to patternconfig: describe the traffic at this cache, or at "
                             "dram, with its hits and misses"},
                            level_));
    add_source_options(options);
    InputOptions& input = analysis().input;
    options.add(sideband_option(input));
    add_cache_options(options, analysis().memory, input);
    add_window_options(options, windows_);
    add_profile_options(options, analysis().profile, input);
    add_timeline_options(options, input);
  }

 private:
  void work(TraceSources& sources) override {
    if (!format_) throw UsageError("--to is missing; it names the format to write");
    const Exporter& exporter = exporters()[*format_];
    const std::string_view name = exporter.name;
    if (name != "timeseries" && (windows_.accesses || windows_.hll_bits)) {
      throw UsageError("--window-refs and --hll-bits go with --to timeseries");
    }
    if (level_ && name != "patternconfig") throw UsageError("--level goes with --to patternconfig");
    if (name == "patternconfig" && !level_ && sources.memory.caches) {
      throw UsageError(
          "--cache changes nothing in a patternconfig of the program's own accesses; --level "
          "chooses a cache to describe");
    }
    if (sources.memory.line_size && (name == "din" || name == "ffr"))
      throw UsageError("--line-size changes nothing in --to din or ffr, which keep addresses");
    const std::string path = output().value_or("-");
    if (exporter.kind == Exporter::kFolder && path != "-") return convert_to_ctf(sources, path);
    const bool is_recording = exporter.kind == Exporter::kRecording;
    if (is_recording || exporter.kind == Exporter::kBinary) refuse_terminal(path, "that format");
    if (is_recording) check_converted_recording(path, name, sources.paths());
    std::error_code ignored;
    const bool keeps_older = is_recording && !is_stream(path) &&
                             std::filesystem::file_size(path, ignored) > 0 && !ignored;
    OutputFile file = is_recording ? OutputFile(path, OutputFile::Mode::kRecording)
                                   : open_output(sources, exporter.kind == Exporter::kTextTrace);
    exporter.write({sources, analysis(), windows_, level_}, file);
    file.commit();
    if (keeps_older) tell("the older " + path + " is kept as " + older_name(path));
  }

  std::optional<size_t> format_;
  std::optional<std::string> level_;
  WindowOptions windows_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace footfall::cli
