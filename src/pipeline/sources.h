// From the files that a user names to batches: unpacking, recognising, reading and selecting.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/input.h"
#include "formats/ffr/reader.h"
#include "metadata/run_metadata.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/losses.h"
#include "model/timeline.h"
#include "model/windows.h"
#include "pipeline/options.h"
#include "pipeline/unused_options.h"

namespace footfall {

namespace pt {
struct Trace;
}

// What a command does with the inputs. The first two are called at most once, when they are first
// needed; by then a first input that is a recording has given its metadata.
struct Destination {
  // Without it, an input that holds accesses is refused.
  std::function<AccessConsumer&()> accesses{};
  // Without it, recordings give accesses too.
  std::function<ExecutionConsumer&()> executions{};
  // Without it, a stored time series is refused. One must be the only input.
  WindowSink* windows = nullptr;
  bool needs_details = true;  // see Import
  std::function<bool()> has_enough = [] { return false; };
  // Without it, an input that holds samples is refused. It may be called many times.
  std::function<SampleSink&()> samples{};
  // Without it, an input that holds only a timeline is refused. It is called at most once.
  std::function<TimelineSink&()> timeline{};
  bool takes_contents = false;  // xctrace's table of them, with no export beside it
  // For branch traces, and for recordings of accesses if those are not wanted. Without it they are
  // refused. It may be called many times.
  std::function<ExecutionConsumer&()> branches{};
  // If it is there, it is given each Intel PT trace in place of a decoder.
  std::function<void(const pt::Trace&)> packets{};
  ffr::ReadOptions recordings{};
  // Told of each recording once it has been read.
  std::function<void(const std::string& name, const RunMetadata&)> after_recording{};
  // Without it they are warnings.
  std::function<void(const std::vector<Disappointment>&)> disappointments{};
};

// How the crew is to help with recordings, for a report with these options.
ffr::ReadOptions reading_with(Crew& crew, const AnalysisOptions& options);

// The inputs are one whole in which each has its own address spaces, but for the threads of a
// drmemtrace. Reading throws if one has nothing readable.
class Sources {
 public:
  Sources(std::vector<std::string> paths, AnalysisOptions options)
      : paths_(std::move(paths)), options_(std::move(options)) {}
  // For bytes that are in no file.
  Sources(Input input, AnalysisOptions options)
      : paths_{input.name()}, input_(std::move(input)), options_(std::move(options)) {}

  // Call it once.
  void read(const Destination& destination);

  bool is_of_files() const { return !input_; }
  const std::vector<std::string>& paths() const { return paths_; }
  const AnalysisOptions& options() const { return options_; }
  Catalog& catalog() { return catalog_; }
  SampleCatalog& sample_catalog() { return sample_catalog_; }
  Losses& losses() { return losses_; }
  // Those of an xctrace table of contents that came with no export.
  const std::vector<xctrace::ListedTable>& listed_tables() const { return listed_tables_; }

  // Of all Intel PT traces, by kind; empty if there were none.
  const std::vector<uint64_t>& packet_counts() const { return packet_counts_; }

  // The first input's, with this selection added.
  RunMetadata metadata() const;
  bool has_read(InputFormat format) const;
  // Those of the inputs that do not say how their processes ended.
  const std::vector<uint32_t>& pids_without_exits() const { return pids_without_exits_; }
  // What reading has done with the options so far.
  OptionUses uses() const;
  // For a caller that reads several sources with one set of options, and checks those itself.
  void allow_unused_options() { refuses_unused_options_ = false; }

  MemoryConfig memory_config() const;

 private:
  class Reading;
  friend class Outlets;

  std::vector<std::string> paths_;
  std::optional<Input> input_;
  AnalysisOptions options_;
  Catalog catalog_;
  SampleCatalog sample_catalog_{catalog_};
  std::vector<xctrace::ListedTable> listed_tables_;
  std::vector<uint64_t> packet_counts_;
  Losses losses_;
  RunMetadata metadata_;
  std::vector<InputFormat> formats_;  // of each input
  std::vector<uint32_t> pids_without_exits_;
  mutable OptionUses uses_;  // memory_config() notes that it was asked
  bool refuses_unused_options_ = true;
};

// Those of the options, else of the machine that `first` names, else of this one.
MemoryConfig memory_config(const AnalysisOptions& options, const RunMetadata& first);

}  // namespace footfall
