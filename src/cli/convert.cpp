#include "pipeline/convert.h"

#include <filesystem>

#include "base/error.h"
#include "base/recording_file.h"
#include "cli/file_command.h"

namespace footfall::cli {

namespace {

class ConvertCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {
        "convert", "Write a trace or profile in another format",
        "[options] INPUT... --to FORMAT -o FILE",
        "  footfall convert app.ffr --to memtrace -o memtrace_1.pb\n"
        "  footfall convert app.ffr --to patternconfig -o memsyspatternconfig_app.json\n"
        "  footfall convert app.ffr --to patternconfig --level L2 -o memsyspatternconfig_l2.json\n"
        "  footfall convert app.ffr --to callgrind -o callgrind.out.app\n"
        "  footfall convert drmemtrace.app.dir --to ffr -o app.ffr\n"
        "  footfall convert perf.data --to pprof -o app.pb.gz\n"
        "\nAccesses become memtrace, timeseries, patternconfig, csv, din, callgrind or ffr.\n"
        "Samples become folded, pprof, speedscope or ffr; timelines, perfetto, chrome or ctf.\n"
        "Branch traces, and the calls in a recording of accesses, become any of those but ctf.\n"
        "ffr keeps all but a timeline, and csv all but processes and instruction\n"
        "counts. memtrace has no sizes; din has no sizes, threads or times."};
  }

  std::vector<Option> options() override {
    Options options = {choice_option<OutputFormat>(
                           {"Output", "--to", "FORMAT", "One of those below"},
                           {kOutputFormatNames.begin(), kOutputFormatNames.end()}, format_),
                       output_option("The file to write (default: standard output)")};
    options.push_back({"Output", "--level", "NAME",
                       "For patternconfig: a cache, or dram, with its hits and misses",
                       [this](const std::string& name) { level_ = name; }});
    add_source_options(options);
    options.push_back(sideband_option("Input", analysis().branches));
    add_cache_options(options, analysis());
    add_window_options(options, windows_);
    add_profile_options(options, analysis().profile);
    add_timeline_options(options, analysis().timeline);
    return options;
  }

 private:
  void work(Sources& sources) override {
    using enum OutputFormat;
    if (!format_) throw UsageError("--to is missing; it names the format to write");
    if (format_ != kTimeseries && (windows_.accesses || windows_.hll_bits)) {
      throw UsageError("--window-refs and --hll-bits go with --to timeseries");
    }
    if (level_ && format_ != kPatternConfig)
      throw UsageError("--level goes with --to patternconfig");
    if (format_ == kPatternConfig && !level_ && analysis().caches) {
      throw UsageError(
          "--cache changes nothing in a patternconfig of the program's own accesses; --level "
          "chooses a cache to describe");
    }
    if (analysis().line_size && (format_ == kDin || format_ == kRecording))
      throw UsageError("--line-size changes nothing in --to din or ffr, which keep addresses");
    const std::string path = output().value_or("-");
    if (format_ == kCtf && path != "-") return convert_to_ctf(sources, path);
    const bool is_recording =
        format_ == kMemtrace || format_ == kTimeseries || format_ == kRecording;
    if (is_recording || format_ == kPprof || format_ == kPerfetto)
      refuse_terminal(path, "that format");
    if (is_recording) {
      check_converted_recording(path,
                                format_ == kRecording  ? InputFormat::kRecording
                                : format_ == kMemtrace ? InputFormat::kMemtrace
                                                       : InputFormat::kTimeseries,
                                sources.paths());
    }
    std::error_code ignored;
    const bool keeps_older = is_recording && !is_stream(path) &&
                             std::filesystem::file_size(path, ignored) > 0 && !ignored;
    OutputFile file = is_recording ? OutputFile(path, OutputFile::Mode::kRecording)
                                   : open_output(sources, format_ == kCsv || format_ == kDin);
    if (level_) {
      convert_to_level(sources, *level_, file);
    } else {
      convert(sources, *format_, windows_, file);
    }
    file.commit();
    if (keeps_older) tell("the older " + path + " is kept as " + older_name(path));
  }

  std::optional<OutputFormat> format_;
  std::optional<std::string> level_;
  WindowOptions windows_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace footfall::cli
