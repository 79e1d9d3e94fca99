// Functions that pass the inputs' records to a writer. The listings and `convert` share them.
#pragma once

#include "formats/registry/sources.h"
#include "memory/core/report.h"
#include "memory/options.h"

namespace footfall {

// Inputs, with the options for any cache that is simulated on the way.
class TraceSources : public Sources {
 public:
  template <class Inputs>
  TraceSources(Inputs inputs, const InputOptions& options, MemoryOptions simulation)
      : Sources(std::move(inputs), options), memory(std::move(simulation)) {}

  MemoryConfig memory_config() { return footfall::memory_config(memory, state()); }

  MemoryOptions memory;
};

// How to cut an input's accesses into windows.
struct WindowOptions {
  std::optional<uint32_t> accesses;
  std::optional<unsigned> hll_bits;
  bool shows_sizes = false;  // the output has access sizes, and cannot mark them as unknown
};

constexpr const char* kWindowOptions = "Windows, for an input that holds accesses";

void add_window_options(OptionSet& options, WindowOptions& windows);

constexpr uint64_t kNoLimit = UINT64_MAX;

// Gives `consumer` at most `limit` accesses, counted over all images. If the input is a stored time
// series, it goes to `windows` instead.
void feed_accesses(TraceSources& sources, AccessConsumer& consumer, uint64_t limit,
                   bool needs_details, WindowSink* windows = nullptr);

// Gives `writer` each access with its hit or miss: the stored one, or simulated if --cache is set.
void feed_with_misses(TraceSources& sources, FlatConsumer& writer, uint64_t limit,
                      WindowSink* windows = nullptr);

// Gives `consumer` the accesses, simulates the caches on them, and returns the memory report.
// `configure` is called once, before the first access.
MemoryReport feed_and_simulate(TraceSources& sources, AccessConsumer& consumer,
                               const std::function<MemoryConfig()>& configure);

// Gives `sink` the input's stored windows, or windows computed from its accesses.
void feed_windows(TraceSources& sources, const WindowOptions& options, WindowSink& sink);

// Warns if `writer` got nothing, and notes the loss if it got several address spaces.
void check_flattening(TraceSources& sources, const FlatConsumer& writer);

void warn_of_no_accesses(const TraceSources& sources);

// Filters a stored time series by --thread and --pid. It rejects options that would need the
// original accesses.
class StoredWindows final : public WindowSink {
 public:
  StoredWindows(const TraceSources& sources, const WindowOptions& options, WindowSink& next)
      : sources_(sources), options_(options), next_(next) {}

  void begin(const SeriesInfo& info) override;
  void accept(const Window& window) override;
  void finish(const SeriesInfo& info) override;

  bool has_begun() const { return has_begun_; }

 private:
  const TraceSources& sources_;
  WindowOptions options_;
  WindowSink& next_;
  bool has_begun_ = false;
  bool is_wanted_ = true;
  uint64_t windows_ = 0;
};

}  // namespace footfall
