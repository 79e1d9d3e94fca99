#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/input.h"
#include "formats/ffr/parts.h"
#include "formats/ffr/trace_chunks.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/losses.h"
#include "model/samples.h"
#include "model/timeline.h"

namespace footfall {
class ThreadPool;
}

namespace footfall::ffr {

// By its magic number, or by a sync word if that is damaged.
bool is_recording(std::string_view head);

// The first two are given the metadata from the start of the file, or "" if that is lost. Each is
// called at most once, before the first image of its kind; `executions` also if there is no image,
// no sample, no timeline and no hardware trace.
struct Consumers {
  std::function<ExecutionConsumer&(std::string_view metadata)> executions;
  // For images that were converted from another tool's trace. Without it they are passed over.
  std::function<AccessConsumer&(std::string_view metadata)> accesses{};
  // Once this says so, the rest of the file is left unread.
  std::function<bool()> has_enough = [] { return false; };
  // Called for each chunk of samples. Without it they are passed over.
  std::function<std::pair<SampleCatalog&, SampleSink&>()> samples{};
  // Called once, at the first chunk of a timeline. Without it, or given null, they are passed over.
  std::function<TimelineSink*()> timeline{};
  // For images that have no accesses. Without it they go to `executions`.
  std::function<ExecutionConsumer&(std::string_view metadata)> branches{};
  // Without it the parts of a hardware trace are passed over.
  std::function<void(const TracePart&)> hardware_trace{};
};

struct ReadOptions {
  const Part* part = nullptr;  // otherwise the whole file
  ThreadPool* pool = nullptr;  // whose idle threads may work ahead
  bool decodes_ahead = false;  // on records too, and not only on their compression
};

// Gives every sound chunk to its consumer, and notes the rest as losses, along with those that the
// recording itself had. Returns the latest metadata. Throws if a cut file has no accesses.
std::string read(Input& input, Catalog& catalog, const Consumers& consumers, Losses& losses,
                 const ReadOptions& options = {});

}  // namespace footfall::ffr
