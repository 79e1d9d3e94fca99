#pragma once

#include <functional>
#include "metadata/run_metadata.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/samples.h"
#include "model/timeline.h"
#include "model/windows.h"
#include "selection/selection.h"

namespace footfall {

namespace pt {
struct Trace;
}
namespace ffr {
struct Part;
}
class ThreadPool;

// Where a command wants each kind of data. An input that holds only a kind that is left empty here
// is refused. By the time of a call, a first input that is a recording has given its metadata.
struct Destination {
  std::function<AccessConsumer&()> accesses{};       // It is called at most once.
  std::function<ExecutionConsumer&()> executions{};  // Without it, recordings give accesses.
  WindowSink* windows = nullptr;                     // A stored time series must be the only input.
  std::function<SampleSink&()> samples{};
  std::function<TimelineSink&()> timeline{};  // It is called at most once.
  // It takes branch traces, and recordings of accesses if the accesses are not wanted.
  std::function<ExecutionConsumer&()> branches{};
  // It takes each Intel PT trace in place of the decoder.
  std::function<void(const pt::Trace&)> packets{};
};

// How the inputs are to be read.
struct ReadControl {
  bool needs_details = true;  // see Import
  std::function<bool()> has_enough = [] { return false; };

  // The rest is for recordings.
  const ffr::Part* part = nullptr;  // otherwise the whole file
  ThreadPool* pool = nullptr;       // whose idle threads may work ahead
  bool decodes_ahead = false;       // on records too, and not only on their compression
  std::function<void(const std::string& name, const RunMetadata&)> after_recording{};
  // Without it, the selector's warnings go to InputOptions::warn.
  std::function<void(const std::vector<SelectionWarning>&)> selection_warnings{};
};

}  // namespace footfall
