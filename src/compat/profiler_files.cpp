#include "compat/profiler_files.h"

#include <cmath>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "compat/hit_or_miss.h"
#include "compat/totals.h"
#include "compat/window_cutter.h"
#include "formats/memsys/memtrace.h"
#include "formats/memsys/timeseries.h"

namespace footfall {

namespace {

std::string path_of(const std::string& stem, uint32_t pid) {
  return stem + "_" + std::to_string(pid) + ".pb";
}

struct TraceFile {
  TraceFile(const std::string& path, const Catalog& catalog, const MemoryConfig& memory)
      : file(path, OutputFile::Mode::kGrowingRecording),
        writer(file),
        marker(
            catalog, [&memory] { return memory; }, false, writer) {}

  OutputFile file;
  memsys::MemtraceWriter writer;
  MissMarker marker;
};

struct SeriesFile {
  SeriesFile(const std::string& path, const Catalog& catalog, const WindowShape& shape)
      : file(path, OutputFile::Mode::kGrowingRecording),
        writer(file),
        cutter(catalog, shape, writer) {}

  OutputFile file;
  memsys::TimeseriesWriter writer;
  WindowCutter cutter;
};

}  // namespace

class ProfilerFiles::Sink final : public AccessSink {
 public:
  Sink(ProfilerFiles& owner, const ImageInfo& image)
      : owner_(owner),
        config_(owner.config_),
        pid_(image.pid),
        totals_(
            owner.catalog_, owner.memory_.cache_line_bytes,
            config_.wss_hll_tracking ? std::optional<unsigned>(config_.hll_bits) : std::nullopt) {
    guard([&] {
      sinks_.push_back(totals_.begin_image(image));
      if (config_.enable_trace) {
        trace_.emplace(path_of(config_.pb_trace_output, pid_), owner.catalog_, owner.memory_);
        sinks_.push_back(trace_->marker.begin_image(image));
      }
      if (config_.wss_stat_tracking) {
        const WindowShape shape{static_cast<uint32_t>(config_.sample_window_refs),
                                owner.memory_.cache_line_bytes,
                                static_cast<unsigned>(config_.sample_hll_bits),
                                config_.wss_exact_tracking, config_.wss_hll_tracking};
        series_.emplace(path_of(config_.pb_timeseries_output, pid_), owner.catalog_, shape);
        sinks_.push_back(series_->cutter.begin_image(image));
      }
    });
  }

  void accept(const AccessBatch& batch) override {
    guard([&] {
      for (const auto& sink : sinks_) sink->accept(batch);
    });
  }

  void end_thread(ThreadId thread) override {
    guard([&] {
      for (const auto& sink : sinks_) sink->end_thread(thread);
    });
  }

  void finish() override {
    guard([&] {
      for (const auto& sink : sinks_) sink->finish();
      if (trace_) trace_->file.commit();
      if (series_) {
        series_->cutter.finish();
        series_->file.commit();
      }
      owner_.processes_[pid_].note = note();
    });
  }

 private:
  template <class Work>
  void guard(Work work) {
    if (has_failed_) return;
    try {
      work();
    } catch (const Error& error) {
      owner_.losses_.add("cut-file", std::string(error.what()) + "; the files of pid " +
                                         std::to_string(pid_) + " stop there");
      has_failed_ = owner_.has_failed_ = true;
    }
  }

  std::string note() const {
    const RunTotals totals = totals_.totals();
    std::string text = "pid " + std::to_string(pid_) + ": " +
                       counted(totals.reads.accesses, "read") + ", " +
                       counted(totals.writes.accesses, "write");
    if (config_.wss_exact_tracking)
      text += "; working set " + counted(totals.footprint_lines.value_or(0), "line");
    if (config_.wss_hll_tracking) {
      text += "; estimated " + counted(std::llround(totals.estimated_footprint_lines), "line");
    }
    const std::vector<std::string> paths = paths_for(config_, pid_);
    return paths.empty() ? text : text + "; wrote " + shell_words(paths);
  }

  ProfilerFiles& owner_;
  const memsys::Config& config_;
  uint32_t pid_;
  TotalsCounter totals_;
  std::optional<TraceFile> trace_;
  std::optional<SeriesFile> series_;
  std::vector<std::unique_ptr<AccessSink>> sinks_;
  bool has_failed_ = false;
};

std::vector<std::string> ProfilerFiles::paths_for(const memsys::Config& config, uint32_t pid) {
  std::vector<std::string> paths;
  if (config.enable_trace) paths.push_back(path_of(config.pb_trace_output, pid));
  if (config.wss_stat_tracking) paths.push_back(path_of(config.pb_timeseries_output, pid));
  return paths;
}

std::unique_ptr<AccessSink> ProfilerFiles::begin_image(const ImageInfo& image) {
  if (const size_t earlier = processes_[image.pid].images++; earlier > 0) {
    for (const std::string& path : paths_for(config_, image.pid)) {
      std::rename(path.c_str(), (path + ".before-exec-" + std::to_string(earlier)).c_str());
    }
  }
  return std::make_unique<Sink>(*this, image);
}

std::vector<std::string> ProfilerFiles::notes() const {
  constexpr size_t kMostNotes = 8;
  std::vector<std::string> notes;
  for (const auto& [pid, process] : processes_) {
    if (!process.note.empty()) notes.push_back(process.note);
  }
  if (const size_t count = notes.size(); count > kMostNotes) {
    notes.resize(kMostNotes - 1);
    notes.push_back("and likewise for " + counted(count - notes.size(), "more process"));
  }
  return notes;
}

}  // namespace footfall
