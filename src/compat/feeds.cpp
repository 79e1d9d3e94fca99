#include "compat/feeds.h"

#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "compat/async_consumer.h"
#include "compat/hit_or_miss.h"
#include "compat/window_cutter.h"
#include "memory/locality/hyperloglog.h"
#include "memory/pipeline.h"
#include "memory/report/summary.h"
#include "memory/run_counts.h"
#include "selection/total_limit.h"

namespace footfall {

namespace {

// Calls `feed` with `consumer`, wrapped in an AsyncConsumer if a second thread is allowed.
template <class Feed>
void on_two_cores(const TraceSources& sources, AccessConsumer& consumer, Feed feed) {
  if (sources.options().threads() == 1) return feed(consumer);
  AsyncConsumer async(consumer);
  feed(async);
  async.finish();
}

void read_up_to(uint64_t limit, TraceSources& sources, AccessConsumer& consumer, bool needs_details,
                WindowSink* windows) {
  TotalLimit limited(limit, consumer);
  sources.read(
      {.accesses = [&]() -> AccessConsumer& { return limited; }, .windows = windows},
      {.needs_details = needs_details, .has_enough = [&] { return limited.is_reached(); }});
}

class AccessTee final : public AccessConsumer {
 public:
  AccessTee(AccessConsumer& first, AccessConsumer& second) : first_(first), second_(second) {}

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override {
    auto sink = std::make_unique<Sink>();
    sink->sinks = {first_.begin_image(image), second_.begin_image(image)};
    return sink;
  }

 private:
  struct Sink final : AccessSink {
    void accept(const AccessBatch& batch) override {
      for (const auto& sink : sinks) sink->accept(batch);
    }
    void end_thread(ThreadId thread) override {
      for (const auto& sink : sinks) sink->end_thread(thread);
    }
    void finish() override {
      for (const auto& sink : sinks) sink->finish();
    }

    std::array<std::unique_ptr<AccessSink>, 2> sinks;
  };

  AccessConsumer& first_;
  AccessConsumer& second_;
};

}  // namespace

void feed_accesses(TraceSources& sources, AccessConsumer& consumer, uint64_t limit,
                   bool needs_details, WindowSink* windows) {
  on_two_cores(sources, consumer, [&](AccessConsumer& next) {
    read_up_to(limit, sources, next, needs_details, windows);
  });
}

void feed_with_misses(TraceSources& sources, FlatConsumer& writer, uint64_t limit,
                      WindowSink* windows) {
  on_two_cores(sources, writer, [&](AccessConsumer& next) {
    MissMarker marker(
        sources.catalog(), [&] { return sources.memory_config(); }, !sources.memory.caches, next);
    read_up_to(limit, sources, marker, true, windows);
  });
  if (sources.memory.line_size && writer.images() > 0 &&
      !sources.state().uses.contains(Use::kCaches))
    throw UsageError(
        "--line-size would have no effect: the input has its own hit_miss, unless --cache is "
        "given");
}

MemoryReport feed_and_simulate(TraceSources& sources, AccessConsumer& consumer,
                               const std::function<MemoryConfig()>& configure) {
  ThreadPool pool(sources.options().threads());
  std::optional<MemoryPipeline> pipeline;
  std::optional<AccessTee> tee;
  MemoryConfig config;
  const auto begin = [&]() -> MemoryPipeline& {
    if (pipeline) return *pipeline;
    config = configure();
    config.explains = config.has_small_scales = false;
    return pipeline.emplace(config, sources.catalog(), pool);
  };
  sources.read(
      {.accesses = [&]() -> AccessConsumer& { return tee.emplace(consumer, begin().accesses()); }});
  const RunCounts& counts = begin().finish();
  return summarise(config, sources.catalog(), counts.memory);
}

void add_window_options(OptionSet& options, WindowOptions& windows) {
  options.add(count_option(
      {kWindowOptions, "--window-refs", "N", "Put N accesses in each window (default: 2000)"},
      windows.accesses, 1, UINT32_MAX));
  options.add(count_option({kWindowOptions, "--hll-bits", "N",
                            "The precision of the HyperLogLog estimate, from 4 to 16 (default: 8)"},
                           windows.hll_bits, SizedHyperLogLog::kLeastBits,
                           SizedHyperLogLog::kMostBits));
}

void feed_windows(TraceSources& sources, const WindowOptions& options, WindowSink& sink) {
  WindowShape shape{.cache_line_bytes = sources.memory.cache_line_bytes()};
  shape.accesses = options.accesses.value_or(shape.accesses);
  shape.hll_bits = options.hll_bits.value_or(shape.hll_bits);
  WindowCutter cutter(sources.catalog(), shape, sink);
  StoredWindows stored(sources, options, sink);
  feed_accesses(sources, cutter, kNoLimit, true, &stored);
  if (stored.has_begun()) return;
  cutter.finish();
  if (cutter.windows() == 0) warn_of_no_accesses(sources);
  if (options.shows_sizes && !cutter.has_sizes()) {
    sources.options().warn("the input has no sizes, so each access counts as one byte");
  }
}

void warn_of_no_accesses(const TraceSources& sources) {
  std::string chosen;
  for (const std::string& words : describe(sources.options().selection)) chosen += " " + words;
  sources.options().warn(chosen.empty() ? "the input has no accesses"
                                        : "no accesses are left after" + chosen);
}

void check_flattening(TraceSources& sources, const FlatConsumer& writer) {
  if (writer.images() == 0) warn_of_no_accesses(sources);
  if (writer.images() <= 1) return;
  sources.losses().add("merged-processes",
                       "the output has no processes, so equal addresses in the input's " +
                           counted(writer.images(), "address space") +
                           " look like one there; --pid chooses a process");
}

void StoredWindows::begin(const SeriesInfo& info) {
  const InputOptions& analysis = sources_.options();
  Selection others = analysis.selection;
  others.thread.reset();
  others.pid.reset();
  const std::string& name = sources_.paths()[0];
  if (!others.is_everything()) {
    throw Error(name + " is a time series, and " + describe(others)[0] +
                " needs the accesses behind it");
  }
  const auto check = [&](std::string_view option, auto wanted, uint32_t stored) {
    if (!wanted || wanted == stored) return;
    throw UsageError(name + " is a time series, whose windows are listed as they were stored" +
                     (stored != 0 ? " (with " + std::to_string(stored) + ")" : "") + "; " +
                     std::string(option) + " needs the accesses behind it");
  };
  check("--window-refs", options_.accesses, info.window_accesses);
  check("--hll-bits", options_.hll_bits, 0);
  check("--line-size", sources_.memory.line_size, info.cache_line_bytes);
  has_begun_ = true;
  is_wanted_ = analysis.selection.pid.value_or(info.pid) == info.pid;
  next_.begin(info);
}

void StoredWindows::accept(const Window& window) {
  if (!is_wanted_ || sources_.options().selection.thread.value_or(window.thread) != window.thread)
    return;
  ++windows_;
  next_.accept(window);
}

void StoredWindows::finish(const SeriesInfo& info) {
  if (windows_ == 0) warn_of_no_accesses(sources_);
  next_.finish(info);
}

}  // namespace footfall
