#include "pipeline/file_report.h"

#include "analysis/selection/access_selector.h"
#include "analysis/selection/execution_selector.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/ffr/reader.h"
#include "formats/text/reader.h"
#include "model/block_expander.h"
#include "pipeline/memory_pipeline.h"

namespace footfall {

namespace {

constexpr size_t kHeadBytes = 64 << 10;

class FileAnalysis {
 public:
  FileAnalysis(InputFormat format, const AnalysisOptions& options)
      : format_(format), options_(options), progress_(options.show_progress) {}

  void read_file(const std::string& path) {
    Input input = open_file(path, [this](uint64_t done, uint64_t total) {
      if (!progress_.due() || !analysis_) return;
      progress_.show(short_count(analysis_->accesses_seen()) + " accesses" +
                     (total > 0 ? ", " + percent(done, total) + " of the file" : ""));
    });
    read_packed(input);
  }

  void read_packed(Input& input) {
    report_.inputs.push_back(input.name());
    const size_t before = inputs_read_;
    try {
      for_each_unpacked(input, [this](Input& inner) { read(inner); });
    } catch (const BadData& error) {  // an archive that breaks off between its files
      if (inputs_read_ == before) throw;
      losses_.add("cut-file", error.what());
    }
  }

  Report finish() {
    progress_.clear();
    if (selector_) {
      for (const std::string& sentence : selector_->disappointments()) options_.warn(sentence);
    }
    if (report_.metadata.version.empty()) report_.metadata.version = footfall_version();
    for (std::string& words : describe(options_.selection)) {
      report_.metadata.selection.push_back(std::move(words));
    }
    report_.losses = losses_.list();
    report_.memory = analysis({}).finish();
    return std::move(report_);
  }

 private:
  MemoryPipeline& analysis(const std::optional<Machine>& recorded_on) {
    if (!analysis_) {
      const bool is_known = recorded_on && !recorded_on->caches.empty();
      analysis_.emplace(memory_config(options_, is_known ? *recorded_on : this_machine()), catalog_,
                        options_.jobs.value_or(usable_cores()));
    }
    return *analysis_;
  }

  void read(Input& input) {
    const bool is_recording = format_ == InputFormat::kByContent
                                  ? ffr::is_recording(input.peek(kHeadBytes).substr(0, kHeadBytes))
                                  : format_ == InputFormat::kRecording;
    if (input.peek(1).empty() && !input.damage().empty())
      throw Error(input.name() + ": " + input.damage());
    if (is_recording) {
      read_recording(input);
    } else {
      read_text(input);
    }
    if (!input.damage().empty()) {
      losses_.add("cut-file", input.name() + ": after " + counted(input.offset(), "byte") + ", " +
                                  input.damage());
    }
    ++inputs_read_;
  }

  RunMetadata parse(std::string_view json, const Input& input) {
    try {
      return json.empty() ? RunMetadata{} : parse_metadata(json);
    } catch (const BadData& error) {
      losses_.add("damaged-chunk", input.name() + ": " + error.what());
      return {};
    }
  }

  void read_recording(Input& input) {
    const auto begin = [&](std::string_view json) -> ExecutionConsumer& {
      if (!expander_) expander_.emplace(analysis(parse(json, input).machine).consumer());
      if (options_.selection.is_everything()) return *expander_;
      if (!selector_) selector_.emplace(options_.selection, catalog_, *expander_);
      return *selector_;
    };
    RunMetadata metadata = parse(ffr::read(input, catalog_, begin, losses_), input);
    if (inputs_read_ == 0) report_.metadata = std::move(metadata);
  }

  void read_text(Input& input) {
    if (options_.selection.start_paused || !options_.selection.functions.empty()) {
      throw Error(input.name() +
                  " is not a recording: it has no functions or markers, which "
                  "--only-function and --start-paused need");
    }
    text::ReadOptions text_options{std::nullopt, [this](const std::string& text) {
                                     progress_.clear();
                                     options_.warn(text);
                                   }};
    if (format_ == InputFormat::kTextHex) text_options.radix = text::Radix::kHex;
    if (format_ == InputFormat::kTextDecimal) text_options.radix = text::Radix::kDecimal;
    AccessSelector selector(options_.selection, analysis({}).consumer());
    text::read(input, text_options, catalog_, selector, losses_);
  }

  InputFormat format_;
  const AnalysisOptions& options_;
  Progress progress_;
  Catalog catalog_;
  Losses losses_;
  Report report_;
  size_t inputs_read_ = 0;
  std::optional<MemoryPipeline> analysis_;
  std::optional<BlockExpander> expander_;
  std::optional<ExecutionSelector> selector_;
};

}  // namespace

Report report_on_files(const std::vector<std::string>& paths, InputFormat format,
                       const AnalysisOptions& options) {
  FileAnalysis analysis(format, options);
  for (const std::string& path : paths) analysis.read_file(path);
  return analysis.finish();
}

Report report_on_input(Input& input, InputFormat format, const AnalysisOptions& options) {
  FileAnalysis analysis(format, options);
  analysis.read_packed(input);
  return analysis.finish();
}

}  // namespace footfall
